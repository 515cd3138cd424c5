/* The FE310 of the HiFive1, as QEMU models it: no clock or pin is set up. */
#include "riscv.h"

#define PLIC_UART_PRIORITY REGISTER(0x0C00000Cu)
#define PLIC_ENABLE REGISTER(0x0C002000u)
#define PLIC_CLAIM REGISTER(0x0C200004u)
#define UART_TXDATA REGISTER(0x10013000u)
#define UART_RXDATA REGISTER(0x10013004u)
#define UART_TXCTRL REGISTER(0x10013008u)
#define UART_RXCTRL REGISTER(0x1001300Cu)
#define UART_IE REGISTER(0x10013010u)
#define UART_NOT_READY 0x80000000u

enum { UART_INTERRUPT = 3, ON_RECEIVE = 1 << 1 };

static void start_peripherals(void)
{
    UART_TXCTRL = 1u;
    UART_RXCTRL = 1u;
    PLIC_UART_PRIORITY = 1u;
    PLIC_ENABLE = 1u << UART_INTERRUPT;
    UART_IE = ON_RECEIVE;
    wake_on_interrupts();
}

uint8_t id3gen_port_read(void)
{
    uint32_t data;
    while ((data = UART_RXDATA) & UART_NOT_READY) {
        __asm__ volatile("wfi");
        PLIC_CLAIM = PLIC_CLAIM; /* Claim the interrupt, then complete it. */
    }
    return (uint8_t)data;
}

void id3gen_port_write(uint8_t byte)
{
    while (UART_TXDATA & UART_NOT_READY) {
    }
    UART_TXDATA = byte;
}

#include "id3gen_measure.h"
