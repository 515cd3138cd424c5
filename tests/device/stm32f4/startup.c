#include <stdint.h>

#define CPACR (*(volatile uint32_t *)0xE000ED88u)

extern uint32_t _sidata[], _sdata[], _edata[], _sbss[], _ebss[], _estack[];
int main(void);

static void reset(void)
{
    const uint32_t *from = _sidata;
    CPACR |= 0xFu << 20; /* the FPU */
    for (volatile uint32_t *to = _sdata; to < _edata; to++) *to = *from++;
    for (volatile uint32_t *to = _sbss; to < _ebss; to++) *to = 0u;
    main();
}

__attribute__((used, section(".vectors"))) static const struct {
    uint32_t *stack;
    void (*reset)(void);
} vectors = {_estack, reset};
