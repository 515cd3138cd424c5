/* What every 32-bit port does between reset and id3gen_main. The symbols are from link.ld. */
#include "id3gen_port.h"

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define ALWAYS_INLINE static inline __attribute__((always_inline))

extern uint32_t data_image[], data_start[], data_end[], bss_start[], bss_end[], stack_top[];
extern void (*constructors_start[])(void), (*constructors_end[])(void);

static void start_peripherals(void);

ALWAYS_INLINE uintptr_t stack_limit(void) { return (uintptr_t)bss_end; }

/* No handler ever runs: a pending interrupt only wakes the core from `wfi`. */
ALWAYS_INLINE uint8_t interrupts_off(void) { return 0u; }
ALWAYS_INLINE void interrupts_restore(uint8_t state) { (void)state; }

static __attribute__((used, noinline, noreturn)) void start(void)
{
    const uint32_t *image = data_image;
    volatile uint32_t *word;
    void (**constructor)(void);

    for (word = data_start; word < data_end; word++) {
        *word = *image++;
    }
    for (word = bss_start; word < bss_end; word++) {
        *word = 0u;
    }
    for (constructor = constructors_start; constructor < constructors_end; constructor++) {
        (*constructor)();
    }
    start_peripherals();
    id3gen_main();
    for (;;) {
        __asm__ volatile("wfi");
    }
}
