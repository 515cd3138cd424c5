#include <stdint.h>

#include "id3gen_harness.h"
#include "penguins.h"

#define USART1 ((volatile uint32_t *)0x40011000u)
enum { STATUS, DATA, BAUD, CONTROL, RXNE = 1 << 5, TXE = 1 << 7, ON = 1 << 13 | 1 << 3 | 1 << 2 };

static penguins_input_t readings;
static volatile penguins_class_t species;

/* Mbed's HAL has these names, and is linked whole. */
int port_read(void *port);
void port_write(void *port, int value);
int port_read(void *port) { return *(int *)port; }
void port_write(void *port, int value) { *(int *)port = value; }

int main(void)
{
    USART1[BAUD] = 16000000u / 115200u;
    USART1[CONTROL] = ON;
    id3gen_harness_start();
    for (;;) {
        int byte;
        while (USART1[STATUS] & RXNE) id3gen_harness_take((uint8_t)USART1[DATA]);
        while ((USART1[STATUS] & TXE) && (byte = id3gen_harness_poll()) >= 0) USART1[DATA] = (uint8_t)byte;
        species = penguins_predict(&readings);
    }
}
