/* QEMU's `virt` machine, which stands in for any RV32 chip: it has as much RAM as one needs. */
#include "riscv.h"

#define PLIC_UART_PRIORITY REGISTER(0x0C000028u)
#define PLIC_ENABLE REGISTER(0x0C002000u)
#define PLIC_CLAIM REGISTER(0x0C200004u)
/* A 16550. Its FIFO stays off, since turning that on would drop a byte that is waiting. */
#define UART(offset) (*(volatile uint8_t *)(0x10000000u + (offset)))
#define UART_DATA UART(0u)
#define UART_IER UART(1u)
#define UART_LSR UART(5u)

enum { UART_INTERRUPT = 10, ON_RECEIVE = 1 << 0, DATA_READY = 1 << 0, TX_EMPTY = 1 << 5 };

static void start_peripherals(void)
{
    PLIC_UART_PRIORITY = 1u;
    PLIC_ENABLE = 1u << UART_INTERRUPT;
    UART_IER = ON_RECEIVE;
    wake_on_interrupts();
}

uint8_t id3gen_port_read(void)
{
    while (!(UART_LSR & DATA_READY)) {
        __asm__ volatile("wfi");
        PLIC_CLAIM = PLIC_CLAIM; /* Claim the interrupt, then complete it. */
    }
    return UART_DATA;
}

void id3gen_port_write(uint8_t byte)
{
    while (!(UART_LSR & TX_EMPTY)) {
    }
    UART_DATA = byte;
}

#include "id3gen_measure.h"
