/* The device's side of `id3gen verify`. No call waits for the serial line:
 *
 *     id3gen_harness_start();
 *     for (;;) {
 *         int byte;
 *         while (uart_has_byte()) id3gen_harness_take(uart_read());
 *         while (uart_has_room() && (byte = id3gen_harness_poll()) >= 0) uart_write((uint8_t)byte);
 *         do_everything_else();
 *     }
 *
 * Make all three calls from one thread, and none from an interrupt. */
#ifndef ID3GEN_HARNESS_H
#define ID3GEN_HARNESS_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define ID3GEN_HARNESS_IDLE (-1) /* There is nothing to do until more bytes are taken. */
#define ID3GEN_HARNESS_BUSY (-2) /* There is no byte to send yet: poll again. */

/* Call it once the serial line is ready. The next polls tell the host that it has started. */
void id3gen_harness_start(void);

/* Take one byte from the host. */
void id3gen_harness_take(uint8_t byte);

/* Do one step: at most one vector, sample or self-test. Returns a byte to send, or one of those. */
int id3gen_harness_poll(void);

#ifdef __cplusplus
}
#endif

#endif
