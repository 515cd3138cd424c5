/* Frames on the serial line: a message and its CRC-32, COBS-encoded between zero bytes. */
#ifndef ID3GEN_FRAMES_H
#define ID3GEN_FRAMES_H

#include <stddef.h>
#include <stdint.h>

#define ID3GEN_CRC_SIZE 4u
#define ID3GEN_CRC_START UINT32_C(0xFFFFFFFF)

typedef struct {
    uint8_t *bytes; /* where a message and its CRC go */
    size_t capacity;
    size_t size;
    uint32_t crc;
    uint8_t left_in_block;
    uint8_t owes_zero;
    uint8_t overflowed;
} id3gen_frame_reader_t;

typedef struct {
    const uint8_t *next; /* NULL once the whole frame has been given */
    const uint8_t *end;
    uint8_t left_in_block;
    uint8_t skips_zero;
    uint8_t is_open;
} id3gen_frame_writer_t;

/* Extend a CRC-32 that began as ID3GEN_CRC_START. Its final value is the complement. */
uint32_t id3gen_crc_add(uint32_t crc, const uint8_t *bytes, size_t size);

/* Write `value` as `size` bytes, lowest first, and return the place after them. */
uint8_t *id3gen_put_number(uint8_t *to, uint32_t value, uint8_t size);

/* Copy `count` little-endian values of `width` bytes into fields that follow one another. */
void id3gen_load(void *fields, const uint8_t *from, uint8_t width, size_t count);

void id3gen_frame_begin(id3gen_frame_reader_t *reader, uint8_t *bytes, size_t capacity);

/* Take one byte from the line. Returns the size of the message that it completes, or 0.
 * A frame that is damaged or too long is dropped. */
size_t id3gen_frame_take(id3gen_frame_reader_t *reader, uint8_t byte);

/* Begin to send a message. ID3GEN_CRC_SIZE bytes after it are overwritten. */
void id3gen_frame_send(id3gen_frame_writer_t *writer, uint8_t *message, size_t size);

/* The frame's next byte. */
uint8_t id3gen_frame_give(id3gen_frame_writer_t *writer);

#endif
