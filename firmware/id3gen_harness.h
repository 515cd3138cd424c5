/* The device's side of `id3gen verify`.
 *
 * id3gen_main, in id3gen_port.h, runs it for ever. A program with a loop of its own can call these
 * two instead. */
#ifndef ID3GEN_HARNESS_H
#define ID3GEN_HARNESS_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Forget any half-read request and tell the host that the firmware has started. */
void id3gen_harness_start(void);

/* Take one byte from the host. If it completes a request, answer that through id3gen_port_write. */
void id3gen_harness_take(uint8_t byte);

#ifdef __cplusplus
}
#endif

#endif
