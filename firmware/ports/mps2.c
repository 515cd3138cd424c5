/* Arm's MPS2 board with the AN385 or AN386 image. Ticks are cycles of its 25 MHz clock. */
#include "cortex_m.h"

#define CLOCK_HZ 25000000u
#define TIMER_CONTROL REGISTER(0x40000000u)
#define TIMER_VALUE REGISTER(0x40000004u)
#define TIMER_RELOAD REGISTER(0x40000008u)
#define UART_DATA REGISTER(0x40004000u)
#define UART_STATE REGISTER(0x40004004u)
#define UART_CONTROL REGISTER(0x40004008u)
#define UART_INTCLEAR REGISTER(0x4000400Cu)
#define UART_BAUDDIV REGISTER(0x40004010u)

enum { TX = 1 << 0, RX = 1 << 1, RX_INTERRUPT_ON = 1 << 3, UART_INTERRUPT = 0 };

static void start_peripherals(void)
{
    UART_BAUDDIV = CLOCK_HZ / 115200u;
    UART_CONTROL = TX | RX | RX_INTERRUPT_ON;
    (void)UART_DATA; /* QEMU starts to listen only once this has been read. */
    TIMER_RELOAD = CLOCK_HZ; /* An idle QEMU skips whole periods: long ones overflow its clock. */
    TIMER_CONTROL = 1u;
}

uint8_t id3gen_port_read(void)
{
    while (!(UART_STATE & RX)) {
        sleep_until(UART_INTERRUPT);
        UART_INTCLEAR = RX;
    }
    return (uint8_t)UART_DATA;
}

void id3gen_port_write(uint8_t byte)
{
    while (UART_STATE & TX) {
    }
    UART_DATA = byte;
}

ALWAYS_INLINE void stopwatch_start(void) { TIMER_VALUE = UINT32_MAX; }
ALWAYS_INLINE uint32_t stopwatch_stop(void) { return UINT32_MAX - TIMER_VALUE; } /* It counts down. */

#include "id3gen_measure.h"
