/* Arm's MPS2 board with the AN385 or AN386 image. Ticks are cycles of its 25 MHz clock. */
#include "cortex_m.h"

#define TIMER_CONTROL REGISTER(0x40000000u)
#define TIMER_VALUE REGISTER(0x40000004u)
#define TIMER_RELOAD REGISTER(0x40000008u)
#define UART_DATA REGISTER(0x40004000u)
#define UART_STATE REGISTER(0x40004004u)
#define UART_CONTROL REGISTER(0x40004008u)
#define UART_BAUDDIV REGISTER(0x40004010u)

enum { TX = 1 << 0, RX = 1 << 1 };

static uint32_t started;

static void start_peripherals(void)
{
    UART_BAUDDIV = 25000000u / 115200u;
    UART_CONTROL = TX | RX;
    (void)UART_DATA; /* QEMU starts to listen only once this has been read. */
    TIMER_RELOAD = UINT32_MAX;
    TIMER_CONTROL = 1u;
}

uint8_t port_read(void)
{
    while (!(UART_STATE & RX)) {
    }
    return (uint8_t)UART_DATA;
}

void port_write(uint8_t byte)
{
    while (UART_STATE & TX) {
    }
    UART_DATA = byte;
}

ALWAYS_INLINE void stopwatch_start(void) { started = TIMER_VALUE; }
ALWAYS_INLINE uint32_t stopwatch_stop(void) { return started - TIMER_VALUE; } /* It counts down. */

#include "measure.h"
