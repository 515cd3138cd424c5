/* A port as a user would write it for a chip of their own: two functions and a call. */
#include <stdio.h>
#include <stdlib.h>

#include "id3gen_port.h"

uint8_t id3gen_port_read(void)
{
    int byte;
    fflush(stdout);
    byte = getchar();
    if (byte == EOF) {
        exit(0);
    }
    return (uint8_t)byte;
}

void id3gen_port_write(uint8_t byte) { putchar(byte); }

int main(void)
{
    id3gen_main();
    return 0;
}
