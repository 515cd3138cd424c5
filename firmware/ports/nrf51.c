/* The nRF51822 of the BBC micro:bit v1. Ticks are cycles of its 16 MHz clock. */
#include "cortex_m.h"

#define CLOCK_START_CRYSTAL REGISTER(0x40000000u)
#define GPIO_OUTSET REGISTER(0x50000508u)
#define GPIO_PIN_CNF(pin) REGISTER(0x50000700u + 4u * (pin))
#define UART_STARTRX REGISTER(0x40002000u)
#define UART_STARTTX REGISTER(0x40002008u)
#define UART_RXDRDY REGISTER(0x40002108u)
#define UART_TXDRDY REGISTER(0x4000211Cu)
#define UART_INTENSET REGISTER(0x40002304u)
#define UART_ENABLE REGISTER(0x40002500u)
#define UART_PSELTXD REGISTER(0x4000250Cu)
#define UART_PSELRXD REGISTER(0x40002514u)
#define UART_RXD REGISTER(0x40002518u)
#define UART_TXD REGISTER(0x4000251Cu)
#define UART_BAUDRATE REGISTER(0x40002524u)
#define TIMER_START REGISTER(0x40008000u)
#define TIMER_CLEAR REGISTER(0x4000800Cu)
#define TIMER_CAPTURE REGISTER(0x40008040u)
#define TIMER_BITMODE REGISTER(0x40008508u)
#define TIMER_PRESCALER REGISTER(0x40008510u)
#define TIMER_CC REGISTER(0x40008540u)

enum { TX_PIN = 24, RX_PIN = 25, PIN_INPUT = 0, PIN_OUTPUT = 3 };
enum { UART_INTERRUPT = 2, UART_ON = 4, ON_RXDRDY = 1 << 2, BAUD_115200 = 0x01D7E000 };
enum { TIMER_32_BITS = 3 };

static void start_peripherals(void)
{
    CLOCK_START_CRYSTAL = 1u; /* The RC oscillator is too loose for a UART. */
    GPIO_OUTSET = 1u << TX_PIN;
    GPIO_PIN_CNF(TX_PIN) = PIN_OUTPUT;
    GPIO_PIN_CNF(RX_PIN) = PIN_INPUT;
    UART_PSELTXD = TX_PIN;
    UART_PSELRXD = RX_PIN;
    UART_BAUDRATE = BAUD_115200;
    UART_ENABLE = UART_ON;
    UART_INTENSET = ON_RXDRDY;
    UART_STARTTX = 1u;
    UART_STARTRX = 1u;
    TIMER_BITMODE = TIMER_32_BITS;
    TIMER_PRESCALER = 0u;
    TIMER_START = 1u;
}

uint8_t id3gen_port_read(void)
{
    while (!UART_RXDRDY) {
        sleep_until(UART_INTERRUPT);
    }
    UART_RXDRDY = 0u;
    return (uint8_t)UART_RXD;
}

void id3gen_port_write(uint8_t byte)
{
    UART_TXD = byte;
    while (!UART_TXDRDY) {
    }
    UART_TXDRDY = 0u;
}

ALWAYS_INLINE void stopwatch_start(void) { TIMER_CLEAR = 1u; }

ALWAYS_INLINE uint32_t stopwatch_stop(void)
{
    TIMER_CAPTURE = 1u;
    return TIMER_CC;
}

#include "id3gen_measure.h"
