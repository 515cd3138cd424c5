/* An ATmega328P or ATmega2560 at 16 MHz, with no Arduino core. */
#include <avr/sleep.h>

#include "port.h"

#include "avr_measure.h"

#ifndef USART_RX_vect
#define USART_RX_vect USART0_RX_vect
#endif

#define BUFFER_BYTES 64u
#define BAUD_DIVISOR 16u /* 115200 baud at double speed, as the Arduino core sets it */

static volatile uint8_t buffer[BUFFER_BYTES], head, tail;

ISR(USART_RX_vect)
{
    uint8_t next = (uint8_t)((head + 1u) % BUFFER_BYTES);
    buffer[head] = UDR0;
    if (next != tail) {
        head = next;
    }
}

uint8_t port_read(void)
{
    uint8_t byte;
    cli();
    while (head == tail) {
        sei(); /* takes effect after the next instruction, so no byte slips in before the sleep */
        sleep_cpu();
        cli();
    }
    sei();
    byte = buffer[tail];
    tail = (uint8_t)((tail + 1u) % BUFFER_BYTES);
    return byte;
}

void port_write(uint8_t byte)
{
    loop_until_bit_is_set(UCSR0A, UDRE0);
    UDR0 = byte;
}

int main(void)
{
    UCSR0A = _BV(U2X0);
    UCSR0C = _BV(UCSZ01) | _BV(UCSZ00);
    UBRR0 = BAUD_DIVISOR;
    UCSR0B = _BV(RXEN0) | _BV(TXEN0) | _BV(RXCIE0);
    sleep_enable();
    sei();
    firmware_main();
    for (;;) {
        sleep_cpu();
    }
}
