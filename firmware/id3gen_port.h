/* What a board gives the firmware that runs on it.
 *
 * A harness that your own main loop polls (see id3gen_harness.h) needs only the last two. Those
 * of id3gen_unmeasured.c will do. */
#ifndef ID3GEN_PORT_H
#define ID3GEN_PORT_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The program. The port calls it when the serial line is ready, and idles if it returns. */
void id3gen_main(void);

/* Wait for the next byte from the host. Between calls, a board may keep as few as two. */
uint8_t id3gen_port_read(void);

/* Send a byte to the host, waiting for room if need be. */
void id3gen_port_write(uint8_t byte);

/* Call `work` once. Returns the ticks it took beyond those of an empty function, or 0 on a board
 * that cannot count. Interrupts are off meanwhile. */
uint32_t id3gen_port_measure(void (*work)(void));

/* The most stack, in bytes, that any measured `work` has used; 0 on a board that cannot tell. */
uint32_t id3gen_port_stack_used(void);

#ifdef __cplusplus
}
#endif

#endif
