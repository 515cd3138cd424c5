/* The program of a board that runs nothing but the harness. */
#include "id3gen_harness.h"
#include "id3gen_port.h"

void id3gen_main(void)
{
    id3gen_harness_start();
    for (;;) {
        const int byte = id3gen_harness_poll();
        if (byte >= 0) {
            id3gen_port_write((uint8_t)byte);
        } else if (byte == ID3GEN_HARNESS_IDLE) {
            id3gen_harness_take(id3gen_port_read());
        }
    }
}
