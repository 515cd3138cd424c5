/* A port for the host: what the harness writes piles up until the test collects it. */
#include <stddef.h>

#include "id3gen_harness.h"
#include "id3gen_port.h"

uint8_t written[1 << 16];
size_t written_size;
unsigned most_calls_in_a_poll;
static unsigned calls;

uint8_t id3gen_port_read(void) { return 0; }
void id3gen_port_write(uint8_t byte) { written[written_size++ % sizeof written] = byte; }
uint32_t id3gen_port_stack_used(void) { return 24; }

uint32_t id3gen_port_measure(void (*work)(void))
{
    work();
    if (++calls > most_calls_in_a_poll) most_calls_in_a_poll = calls;
    return 10;
}

void feed(const uint8_t *bytes, size_t size)
{
    for (;;) {
        const int byte = id3gen_harness_poll();
        calls = 0;
        if (byte >= 0) id3gen_port_write((uint8_t)byte);
        if (byte != ID3GEN_HARNESS_IDLE) continue;
        if (size-- == 0) return;
        id3gen_harness_take(*bytes++);
    }
}
