/* Reset, faults and sleep on any Cortex-M. */
#include "start.h"

#define NVIC_ENABLE REGISTER(0xE000E100u)
#define NVIC_CLEAR_PENDING REGISTER(0xE000E280u)
#define SCB_AIRCR REGISTER(0xE000ED0Cu)
#define SCB_CPACR REGISTER(0xE000ED88u)
#define AIRCR_SYSTEM_RESET 0x05FA0004u
#define CPACR_FPU_ON (0xFu << 20)

void reset(void)
{
    __asm__ volatile("cpsid i");
#ifdef __ARM_FP
    SCB_CPACR |= CPACR_FPU_ON;
    __asm__ volatile("dsb\n\tisb");
#endif
    start();
}

static void fault(void)
{
    SCB_AIRCR = AIRCR_SYSTEM_RESET;
    for (;;) {
    }
}

static const struct {
    uint32_t *stack;
    void (*handlers[3])(void);
} vectors __attribute__((used, section(".vectors"))) = {stack_top, {reset, fault, fault}};

ALWAYS_INLINE uintptr_t stack_pointer(void)
{
    uintptr_t pointer;
    __asm__ volatile("mov %0, sp" : "=r"(pointer));
    return pointer;
}

/* Returns when this interrupt is pending, and perhaps sooner. */
static void sleep_until(unsigned interrupt)
{
    NVIC_ENABLE = 1u << interrupt;
    __asm__ volatile("wfi");
    NVIC_CLEAR_PENDING = 1u << interrupt;
}
