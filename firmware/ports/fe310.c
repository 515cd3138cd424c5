/* The FE310 of the HiFive1, as QEMU models it: no clock or pin is set up. */
#include "start.h"

#define PLIC_UART_PRIORITY REGISTER(0x0C00000Cu)
#define PLIC_ENABLE REGISTER(0x0C002000u)
#define PLIC_CLAIM REGISTER(0x0C200004u)
#define UART_TXDATA REGISTER(0x10013000u)
#define UART_RXDATA REGISTER(0x10013004u)
#define UART_TXCTRL REGISTER(0x10013008u)
#define UART_RXCTRL REGISTER(0x1001300Cu)
#define UART_IE REGISTER(0x10013010u)
#define UART_NOT_READY 0x80000000u

/* Naming the extension in -march would make gcc pick the wrong libgcc. */
#define CSR(instruction) ".option push\n.option arch, +zicsr\n" instruction "\n.option pop"

enum { UART_INTERRUPT = 3, ON_RECEIVE = 1 << 1, EXTERNAL_INTERRUPTS = 1 << 11 };

static uint32_t started;

__attribute__((naked, section(".vectors"))) void reset(void)
{
    __asm__ volatile("la sp, stack_top\n\tj start");
}

static void start_peripherals(void)
{
    UART_TXCTRL = 1u;
    UART_RXCTRL = 1u;
    PLIC_UART_PRIORITY = 1u;
    PLIC_ENABLE = 1u << UART_INTERRUPT;
    UART_IE = ON_RECEIVE;
    __asm__ volatile(CSR("csrs mie, %0") : : "r"(EXTERNAL_INTERRUPTS));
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

ALWAYS_INLINE uintptr_t stack_pointer(void)
{
    uintptr_t pointer;
    __asm__ volatile("mv %0, sp" : "=r"(pointer));
    return pointer;
}

ALWAYS_INLINE uint32_t instructions_retired(void)
{
    uint32_t count;
    __asm__ volatile(CSR("csrr %0, minstret") : "=r"(count));
    return count;
}

ALWAYS_INLINE void stopwatch_start(void) { started = instructions_retired(); }
ALWAYS_INLINE uint32_t stopwatch_stop(void) { return instructions_retired() - started; }

#include "id3gen_measure.h"
