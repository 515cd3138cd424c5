/* Reads rows of INPUT_COUNT x INPUT_TYPE, and answers each with its class, ticks and stack. */
#include <string.h>

#include "id3gen_port.h"

int subject(const INPUT_TYPE *readings);

static INPUT_TYPE readings[INPUT_COUNT];
static volatile int answer;

__attribute__((noinline)) int nothing(const INPUT_TYPE *unused)
{
    __asm__ volatile("" : : "r"(unused));
    return 0;
}

static void call_subject(void) { answer = subject(readings); }
static void call_nothing(void) { answer = nothing(readings); }

static void send(uint32_t value)
{
    for (int byte = 0; byte < 4; byte++) id3gen_port_write((uint8_t)(value >> 8 * byte));
}

void id3gen_main(void)
{
    const uint32_t overhead = id3gen_port_measure(call_nothing);
    send(id3gen_port_stack_used());
    while (id3gen_port_read()) {
        for (size_t i = 0; i < sizeof readings; i++) ((uint8_t *)readings)[i] = id3gen_port_read();
        send(id3gen_port_measure(call_subject) - overhead);
        send((uint32_t)answer);
    }
    send(id3gen_port_stack_used());
}
