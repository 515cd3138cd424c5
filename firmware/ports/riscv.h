/* Reset, waking and the count of instructions on any RV32 core. */
#include "start.h"

/* Naming the extension in -march would make gcc pick the wrong libgcc. */
#define CSR(instruction) ".option push\n.option arch, +zicsr\n" instruction "\n.option pop"

enum { EXTERNAL_INTERRUPTS = 1 << 11 };

static uint32_t started;

__attribute__((naked, section(".vectors"))) void reset(void)
{
    __asm__ volatile("la sp, stack_top\n\tj start");
}

ALWAYS_INLINE void wake_on_interrupts(void)
{
    __asm__ volatile(CSR("csrs mie, %0") : : "r"(EXTERNAL_INTERRUPTS));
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
