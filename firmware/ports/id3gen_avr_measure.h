/* Exact cycles on an ATmega with Timer1 and Timer2, and no interrupt to disturb them.
 * Timer1 counts in steps of 64 and Timer2 gives the last 8 bits, for up to 4,194,304 cycles. */
#include <avr/interrupt.h>
#include <avr/io.h>

#define ALWAYS_INLINE static inline __attribute__((always_inline))

extern uint8_t __heap_start;

ALWAYS_INLINE uintptr_t stack_limit(void) { return (uintptr_t)&__heap_start; }
ALWAYS_INLINE uintptr_t stack_pointer(void) { return SP + 1u; } /* SP is the next free byte. */

ALWAYS_INLINE uint8_t interrupts_off(void)
{
    uint8_t state = SREG;
    cli();
    return state;
}

ALWAYS_INLINE void interrupts_restore(uint8_t state) { SREG = state; }

ALWAYS_INLINE void stopwatch_start(void)
{
    TCCR1A = 0u;
    TCCR2A = 0u;
    TCCR1B = _BV(CS11) | _BV(CS10);
    TCCR2B = _BV(CS20);
    TCNT1 = 0u;
    TCNT2 = 0u;
    TIFR1 = _BV(TOV1);
}

ALWAYS_INLINE uint32_t stopwatch_stop(void)
{
    uint8_t fine = TCNT2;
    uint32_t coarse = (uint32_t)TCNT1 * 64u;
    uint8_t overflowed = TIFR1 & _BV(TOV1);
    TCCR1B = 0u;
    TCCR2B = 0u;
    return overflowed ? 0x400000ul : coarse + (uint32_t)(int8_t)(fine - (uint8_t)coarse);
}

#include "id3gen_measure.h"
