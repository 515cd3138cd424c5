#include "id3gen_frames.h"

#define CRC_RESIDUE UINT32_C(0xDEBB20E3) /* what any message followed by its own CRC comes to */
#define LONGEST_BLOCK 254u

/* A CRC's table is linear, so the entries of a byte's eight bits make up the rest. That is twice as
 * quick as shifting bit by bit, and needs no table, which an AVR would copy into RAM. */
#define ENTRY(bit, value) if (index & (1u << (bit))) crc ^= UINT32_C(value)

uint32_t id3gen_crc_add(uint32_t crc, const uint8_t *bytes, size_t size)
{
    while (size-- > 0u) {
        const uint8_t index = (uint8_t)(crc ^ *bytes++);
        crc >>= 8;
        ENTRY(0, 0x77073096);
        ENTRY(1, 0xEE0E612C);
        ENTRY(2, 0x076DC419);
        ENTRY(3, 0x0EDB8832);
        ENTRY(4, 0x1DB71064);
        ENTRY(5, 0x3B6E20C8);
        ENTRY(6, 0x76DC4190);
        ENTRY(7, 0xEDB88320);
    }
    return crc;
}

uint8_t *id3gen_put_number(uint8_t *to, uint32_t value, uint8_t size)
{
    while (size-- > 0u) {
        *to++ = (uint8_t)value;
        value >>= 8;
    }
    return to;
}

void id3gen_load(void *fields, const uint8_t *from, uint8_t width, size_t count)
{
    const uint16_t one = 1u;
    const uint8_t mirror = *(const uint8_t *)&one ? 0u : (uint8_t)(width - 1u);
    const size_t size = count * width;
    size_t i;
    for (i = 0u; i < size; i++) {
        ((uint8_t *)fields)[i ^ mirror] = from[i];
    }
}

void id3gen_frame_begin(id3gen_frame_reader_t *reader, uint8_t *bytes, size_t capacity)
{
    reader->bytes = bytes;
    reader->capacity = capacity;
    reader->size = 0u;
    reader->crc = ID3GEN_CRC_START;
    reader->left_in_block = reader->owes_zero = reader->overflowed = 0u;
}

/* The CRC is taken as bytes arrive, in time that would otherwise be spent waiting. */
static void keep(id3gen_frame_reader_t *reader, uint8_t byte)
{
    if (reader->size < reader->capacity) {
        reader->bytes[reader->size++] = byte;
        reader->crc = id3gen_crc_add(reader->crc, &byte, 1u);
    } else {
        reader->overflowed = 1u;
    }
}

size_t id3gen_frame_take(id3gen_frame_reader_t *reader, uint8_t byte)
{
    if (byte == 0u) {
        const size_t size = reader->size;
        const int whole = !reader->overflowed && reader->left_in_block == 0u && size > ID3GEN_CRC_SIZE;
        const int sound = whole && reader->crc == CRC_RESIDUE;
        id3gen_frame_begin(reader, reader->bytes, reader->capacity);
        return sound ? size - ID3GEN_CRC_SIZE : 0u;
    }
    if (reader->left_in_block > 0u) {
        reader->left_in_block--;
        keep(reader, byte);
    } else {
        if (reader->owes_zero) {
            keep(reader, 0u);
        }
        reader->left_in_block = (uint8_t)(byte - 1u);
        reader->owes_zero = reader->left_in_block < LONGEST_BLOCK;
    }
    return 0u;
}

void id3gen_frame_send(id3gen_frame_writer_t *writer, uint8_t *message, size_t size)
{
    const uint32_t crc = ~id3gen_crc_add(ID3GEN_CRC_START, message, size);
    writer->next = message;
    writer->end = id3gen_put_number(message + size, crc, ID3GEN_CRC_SIZE);
    writer->left_in_block = writer->skips_zero = writer->is_open = 0u;
}

uint8_t id3gen_frame_give(id3gen_frame_writer_t *writer)
{
    const uint8_t *const end = writer->end;
    const uint8_t *block;
    uint8_t length = 0u;
    if (writer->left_in_block > 0u) {
        writer->left_in_block--;
        return *writer->next++;
    }
    if (!writer->is_open) {
        writer->is_open = 1u;
        return 0u;
    }
    if (writer->next == end) {
        writer->next = NULL;
        return 0u;
    }
    block = writer->next + writer->skips_zero; /* the zero that the last block stood for */
    while (length < LONGEST_BLOCK && block + length < end && block[length] != 0u) {
        length++;
    }
    writer->next = block;
    writer->left_in_block = length;
    writer->skips_zero = length < LONGEST_BLOCK;
    return (uint8_t)(length + 1u);
}
