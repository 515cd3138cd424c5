/* id3gen_port_measure and id3gen_port_stack_used, for a port that first defines:
 *
 *   interrupts_off(), interrupts_restore(state), stopwatch_start(), stopwatch_stop(),
 *   stack_pointer() and stack_limit(), the lowest address that the stack may use.
 *
 * Stack is measured by painting it. Only a band under the deepest point so far is painted on each
 * call, which is quick, and blind to whatever else has used the stack between calls. */

#ifdef __AVR__
typedef uint8_t stack_cell_t;
#else
typedef uint32_t stack_cell_t;
#endif

#define STACK_PAINT ((stack_cell_t)0xC5C5C5C5ul)
#define FIRST_BAND_CELLS 2048u
#define LEAST_BAND_CELLS 24u

static uintptr_t deepest_cells;

static void no_work(void) {}

static __attribute__((noinline)) uint32_t watch(void (*work)(void), uintptr_t band)
{
    void (*volatile opaque)(void) = work; /* so that every `work` is called the same way */
    uint8_t state = interrupts_off();
    volatile stack_cell_t *top = (volatile stack_cell_t *)stack_pointer();
    volatile stack_cell_t *mark = top - deepest_cells;
    volatile stack_cell_t *limit = (volatile stack_cell_t *)stack_limit();
    uintptr_t room = mark > limit ? (uintptr_t)(mark - limit) : 0u;
    volatile stack_cell_t *bottom = mark - (band < room ? band : room);
    volatile stack_cell_t *cell;
    uint32_t ticks;

    for (cell = bottom; cell != mark; cell++) {
        *cell = STACK_PAINT;
    }
    stopwatch_start();
    opaque();
    ticks = stopwatch_stop();
    for (cell = bottom; cell != mark && *cell == STACK_PAINT; cell++) {
    }
    deepest_cells = (uintptr_t)(top - cell);
    interrupts_restore(state);
    return ticks;
}

uint32_t id3gen_port_measure(void (*work)(void))
{
    static uint32_t empty_ticks;
    static uint8_t calibrated;
    volatile uintptr_t band = 0u; /* volatile, or the compiler may clone `watch` for it */
    uint32_t ticks;

    if (calibrated) {
        band = deepest_cells + LEAST_BAND_CELLS;
    } else {
        empty_ticks = watch(no_work, band);
        calibrated = 1u;
        band = FIRST_BAND_CELLS;
    }
    ticks = watch(work, band);
    return ticks > empty_ticks ? ticks - empty_ticks : 0u;
}

uint32_t id3gen_port_stack_used(void)
{
    return deepest_cells * sizeof(stack_cell_t);
}
