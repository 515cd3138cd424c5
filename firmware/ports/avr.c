/* An ATmega328P or ATmega2560 at 16 MHz, with no Arduino core. */
#include <avr/sleep.h>

#include "id3gen_port.h"

#include "id3gen_avr_measure.h"

#ifndef USART_RX_vect
#define USART_RX_vect USART0_RX_vect
#endif

#define UART_ON (_BV(RXEN0) | _BV(TXEN0))
#define BAUD_DIVISOR 16u /* 115200 baud at double speed, as the Arduino core sets it */

/* The interrupt only ends a sleep. */
ISR(USART_RX_vect)
{
    UCSR0B = UART_ON;
}

static void sleep_until_byte(void)
{
    if (bit_is_set(SMCR, SE)) { /* QEMU has no SMCR, and never gets past a `sleep`. */
        cli();
        UCSR0B = UART_ON | _BV(RXCIE0);
        sei(); /* takes effect after the next instruction, so no byte slips in between */
        sleep_cpu();
    }
}

uint8_t id3gen_port_read(void)
{
    while (bit_is_clear(UCSR0A, RXC0)) {
        sleep_until_byte();
    }
    return UDR0;
}

void id3gen_port_write(uint8_t byte)
{
    loop_until_bit_is_set(UCSR0A, UDRE0);
    UDR0 = byte;
}

int main(void)
{
    UCSR0A = _BV(U2X0);
    UCSR0C = _BV(UCSZ01) | _BV(UCSZ00);
    UBRR0 = BAUD_DIVISOR;
    UCSR0B = UART_ON;
    (void)UDR0; /* QEMU starts to listen only once this has been read. */
    sleep_enable();
    id3gen_main();
    for (;;) {
        (void)id3gen_port_read();
    }
}
