/* A main loop as a user would write it, with the standard streams for a serial line. */
#include <stdio.h>

#include "id3gen_harness.h"

int main(void)
{
    id3gen_harness_start();
    for (;;) {
        int byte = id3gen_harness_poll();
        if (byte >= 0) {
            putchar(byte);
        } else if (byte == ID3GEN_HARNESS_IDLE) {
            fflush(stdout);
            if ((byte = getchar()) == EOF) return 0;
            id3gen_harness_take((uint8_t)byte);
        }
    }
}
