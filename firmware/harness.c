/* Answers the host's requests about one model. Nothing carries over from one request to the
 * next, so any of them may be repeated, also after a reset. */
#include "harness.h"

#include "frames.h"
#include "port.h"

#define PROTOCOL_VERSION 1u

/* A message begins with its kind and a sequence number of two bytes. */
#define HEAD_SIZE 3u
enum { HELLO = 1, CHECK, SHOW, STACK, REFUSED = 0x7F, REPLY = 0x80 };

/* Copy `count` little-endian values of `width` bytes into fields that follow one another. */
static void load(void *fields, const uint8_t *from, uint8_t width, size_t count)
{
    const uint16_t one = 1u;
    const uint8_t mirror = *(const uint8_t *)&one ? 0u : (uint8_t)(width - 1u);
    const size_t size = count * width;
    size_t i;
    for (i = 0u; i < size; i++) {
        ((uint8_t *)fields)[i ^ mirror] = from[i];
    }
}

#include "subject.h"

#define PADDING (sizeof(subject_input_t) - SUBJECT_RECORD_SIZE)
#define REQUEST_CAPACITY (HEAD_SIZE + (size_t)SUBJECT_BATCH * SUBJECT_RECORD_SIZE + CRC_SIZE)
#define HELLO_SIZE 13u
#define LONGEST_BODY (SUBJECT_RESULT_SIZE > HELLO_SIZE ? SUBJECT_RESULT_SIZE : HELLO_SIZE)

/* A request arrives PADDING bytes in, so that its first record can be unpacked where it lies:
 * a small board has no room for two copies of a wide one. */
static union {
    subject_input_t input;
    uint8_t bytes[PADDING + REQUEST_CAPACITY];
} inbox;
static uint8_t reply[HEAD_SIZE + LONGEST_BODY + CRC_SIZE];
static frame_reader_t reader;
static subject_answer_t answer;

#define BODY (reply + HEAD_SIZE)

static void predict(void)
{
    answer = subject_predict(&inbox.input);
}

/* Each request has a function that fills BODY and returns its end, or NULL to refuse. */

static uint8_t *hello(void)
{
    uint8_t *end = put_number(BODY, PROTOCOL_VERSION, 1u);
    end = put_number(end, SUBJECT_ID, 4u);
    end = put_number(end, SUBJECT_FOR_SPEED, 1u);
    end = put_number(end, SUBJECT_OUTPUTS, 1u);
    end = put_number(end, SUBJECT_RECORD_SIZE, 4u);
    return put_number(end, SUBJECT_BATCH, 2u);
}

static uint8_t *show(const uint8_t *record, size_t size)
{
    if (size != SUBJECT_RECORD_SIZE) {
        return NULL;
    }
    subject_load(&inbox.input, record);
    (void)port_measure(predict); /* so that the very same code runs as in a batch */
    subject_result(&inbox.input, answer, BODY);
    return BODY + SUBJECT_RESULT_SIZE;
}

static uint8_t *check(const uint8_t *record, size_t size)
{
    uint32_t digest = CRC_START, total = 0u, worst = 0u;
    uint8_t *end;
    for (; size >= SUBJECT_RECORD_SIZE; size -= SUBJECT_RECORD_SIZE) {
        uint32_t ticks;
        subject_load(&inbox.input, record);
        record += SUBJECT_RECORD_SIZE;
        ticks = port_measure(predict);
        total += ticks;
        worst = ticks > worst ? ticks : worst;
        subject_result(&inbox.input, answer, BODY);
        digest = crc_add(digest, BODY, SUBJECT_RESULT_SIZE);
    }
    end = put_number(BODY, ~digest, 4u);
    end = put_number(end, total, 4u);
    end = put_number(end, worst, 4u);
    return size == 0u ? end : NULL;
}

static uint8_t *serve(uint8_t kind, const uint8_t *body, size_t size)
{
    switch (kind) {
    case HELLO:
        return hello();
    case CHECK:
        return check(body, size);
    case SHOW:
        return show(body, size);
    case STACK:
        return put_number(BODY, port_stack_used(), 4u);
    default:
        return NULL;
    }
}

static void respond(const uint8_t *request, size_t size)
{
    const uint8_t kind = request[0];
    const uint8_t *end;
    reply[1] = request[1];
    reply[2] = request[2];
    end = serve(kind, request + HEAD_SIZE, size - HEAD_SIZE);
    reply[0] = (uint8_t)(REPLY | (end != NULL ? kind : REFUSED));
    frame_send(reply, end != NULL ? (size_t)(end - reply) : HEAD_SIZE);
}

void harness_start(void)
{
    /* The host never uses sequence number 0, so it can tell that this reply was not asked for. */
    const uint8_t announcement[HEAD_SIZE] = { HELLO, 0u, 0u };
    frame_begin(&reader, inbox.bytes + PADDING, REQUEST_CAPACITY);
    respond(announcement, HEAD_SIZE);
}

void harness_take(uint8_t byte)
{
    const size_t size = frame_take(&reader, byte);
    /* On a line that echoes, answering a reply would never end. */
    if (size >= HEAD_SIZE && reader.bytes[0] < REPLY) {
        respond(reader.bytes, size);
    }
}

void firmware_main(void)
{
    harness_start();
    for (;;) {
        harness_take(port_read());
    }
}
