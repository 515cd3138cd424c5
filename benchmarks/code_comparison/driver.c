/* Reads rows of INPUT_COUNT x INPUT_TYPE, and answers each with its class, ticks and stack. */
#include <string.h>

#include "port.h"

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
    for (int byte = 0; byte < 4; byte++) port_write((uint8_t)(value >> 8 * byte));
}

void firmware_main(void)
{
    const uint32_t overhead = port_measure(call_nothing);
    send(port_stack_used());
    while (port_read()) {
        for (size_t i = 0; i < sizeof readings; i++) ((uint8_t *)readings)[i] = port_read();
        send(port_measure(call_subject) - overhead);
        send((uint32_t)answer);
    }
    send(port_stack_used());
}
