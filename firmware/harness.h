/* The device's side of `id3gen verify`.
 *
 * firmware_main, in port.h, runs it for ever. A program with a loop of its own can call these
 * two instead. */
#ifndef ID3GEN_HARNESS_H
#define ID3GEN_HARNESS_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Forget any half-read request and tell the host that the firmware has started. */
void harness_start(void);

/* Take one byte from the host. If it completes a request, answer that through port_write. */
void harness_take(uint8_t byte);

#ifdef __cplusplus
}
#endif

#endif
