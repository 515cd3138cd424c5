/* A port for the host: what the harness writes piles up until the test collects it. */
#include <stddef.h>

#include "id3gen_harness.h"
#include "id3gen_port.h"

uint8_t written[1 << 16];
size_t written_size;

uint8_t id3gen_port_read(void) { return 0; }
void id3gen_port_write(uint8_t byte) { written[written_size++ % sizeof written] = byte; }
uint32_t id3gen_port_stack_used(void) { return 24; }

uint32_t id3gen_port_measure(void (*work)(void))
{
    work();
    return 10;
}

void feed(const uint8_t *bytes, size_t size)
{
    while (size-- > 0) {
        id3gen_harness_take(*bytes++);
    }
}
