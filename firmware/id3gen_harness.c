/* Answers the host's requests about one model. Any of them may be repeated, also after a reset:
 * only a window carries over from one to the next, and its requests say where they belong. */
#include "id3gen_harness.h"

#include "id3gen_frames.h"
#include "id3gen_port.h"

#define PROTOCOL_VERSION 2u

/* A message begins with its kind and a sequence number of two bytes. */
#define HEAD_SIZE 3u
enum { HELLO = 1, CHECK, SHOW, STACK, PUSH, REFUSED = 0x7F, REPLY = 0x80 };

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

#include "id3gen_subject.h"

#define PADDING (sizeof(subject_input_t) - SUBJECT_RECORD_SIZE)
#define REQUEST_CAPACITY (HEAD_SIZE + (size_t)SUBJECT_BATCH * SUBJECT_RECORD_SIZE + ID3GEN_CRC_SIZE)
#define HELLO_BODY 13u
#define LONGEST_BODY (SUBJECT_RESULT_SIZE > HELLO_BODY ? SUBJECT_RESULT_SIZE : HELLO_BODY)

/* A request arrives PADDING bytes in, so that its first record can be unpacked where it lies:
 * a small board has no room for two copies of a wide one. For the same reason, the reply to PUSH,
 * which holds every feature, overwrites its request. */
static union {
    subject_input_t input;
    uint8_t bytes[PADDING + REQUEST_CAPACITY];
#if defined(SUBJECT_SAMPLE_SIZE)
    uint8_t status[HEAD_SIZE + 28u + 2u * SUBJECT_FEATURE_COUNT + ID3GEN_CRC_SIZE];
#endif
} inbox;
static uint8_t reply[HEAD_SIZE + LONGEST_BODY + ID3GEN_CRC_SIZE];
static id3gen_frame_reader_t reader;
static subject_answer_t answer;

#define BODY (reply + HEAD_SIZE)

static void predict(void)
{
    answer = subject_predict(&inbox.input);
}

/* Each request has a function that fills its reply and returns the end, or NULL to refuse. */

static uint8_t *hello(void)
{
    uint8_t *end = id3gen_put_number(BODY, PROTOCOL_VERSION, 1u);
    end = id3gen_put_number(end, SUBJECT_ID, 4u);
    end = id3gen_put_number(end, SUBJECT_FOR_SPEED, 1u);
    end = id3gen_put_number(end, SUBJECT_OUTPUTS, 1u);
    end = id3gen_put_number(end, SUBJECT_RECORD_SIZE, 4u);
    return id3gen_put_number(end, SUBJECT_BATCH, 2u);
}

static uint8_t *show(const uint8_t *record, size_t size)
{
    if (size != SUBJECT_RECORD_SIZE) {
        return NULL;
    }
    subject_load(&inbox.input, record);
    (void)id3gen_port_measure(predict); /* so that the very same code runs as in a batch */
    subject_result(&inbox.input, answer, BODY);
    return BODY + SUBJECT_RESULT_SIZE;
}

static uint8_t *check(const uint8_t *record, size_t size)
{
    uint32_t digest = ID3GEN_CRC_START, total = 0u, worst = 0u;
    uint8_t *end;
    for (; size >= SUBJECT_RECORD_SIZE; size -= SUBJECT_RECORD_SIZE) {
        uint32_t ticks;
        subject_load(&inbox.input, record);
        record += SUBJECT_RECORD_SIZE;
        ticks = id3gen_port_measure(predict);
        total += ticks;
        worst = ticks > worst ? ticks : worst;
        subject_result(&inbox.input, answer, BODY);
        digest = id3gen_crc_add(digest, BODY, SUBJECT_RESULT_SIZE);
    }
    end = id3gen_put_number(BODY, ~digest, 4u);
    end = id3gen_put_number(end, total, 4u);
    end = id3gen_put_number(end, worst, 4u);
    return size == 0u ? end : NULL;
}

#if defined(SUBJECT_SAMPLE_SIZE)
static subject_window_t window;
static subject_sample_t sample;
static subject_pushed_t pushed;
static bool is_complete;
/* The samples so far, the windows among them, the sample that completed the last, and the ticks
 * of the latest request. */
static uint32_t position, windows, completed, push_ticks, worst_push;

static void push_sample(void)
{
    is_complete = subject_push(&window, &sample, &pushed);
}

static void take_samples(const uint8_t *record, size_t size)
{
    push_ticks = worst_push = 0u;
    for (; size >= SUBJECT_SAMPLE_SIZE; size -= SUBJECT_SAMPLE_SIZE) {
        uint32_t ticks;
        subject_load_sample(&sample, record);
        record += SUBJECT_SAMPLE_SIZE;
        ticks = id3gen_port_measure(push_sample);
        push_ticks += ticks;
        worst_push = ticks > worst_push ? ticks : worst_push;
        position++;
        if (is_complete) {
            windows++;
            completed = position;
        }
    }
}

/* Samples that do not follow on from the last are not taken, so a repeat does no harm. */
static uint8_t *push(const uint8_t *body, size_t size)
{
    uint32_t from;
    uint8_t *end;
    if (size < 4u) {
        return NULL;
    }
    load(&from, body, 4u, 1u);
    if (from == 0u) {
        subject_reset(&window);
        position = windows = completed = 0u;
    }
    if (from == position) {
        take_samples(body + 4u, size - 4u);
    }
    end = id3gen_put_number(inbox.status + HEAD_SIZE, position, 4u);
    end = id3gen_put_number(end, push_ticks, 4u);
    end = id3gen_put_number(end, worst_push, 4u);
    end = id3gen_put_number(end, windows, 4u);
    end = id3gen_put_number(end, completed, 4u);
    end = id3gen_put_number(end, subject_pushed_bits(pushed), 4u);
    end = id3gen_put_number(end, subject_uses_fallback(&window.features), 4u);
    load(end, (const uint8_t *)&window.features, 2u, SUBJECT_FEATURE_COUNT);
    return end + 2u * SUBJECT_FEATURE_COUNT;
}
#endif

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
        return id3gen_put_number(BODY, id3gen_port_stack_used(), 4u);
#if defined(SUBJECT_SAMPLE_SIZE)
    case PUSH:
        return push(body, size);
#endif
    default:
        return NULL;
    }
}

static void respond(const uint8_t *request, size_t size)
{
    const uint8_t kind = request[0], sequence_low = request[1], sequence_high = request[2];
    const uint8_t *const end = serve(kind, request + HEAD_SIZE, size - HEAD_SIZE);
    uint8_t *const head = kind == PUSH ? inbox.bytes : reply;
    head[0] = (uint8_t)(REPLY | (end != NULL ? kind : REFUSED));
    head[1] = sequence_low;
    head[2] = sequence_high;
    id3gen_frame_send(head, end != NULL ? (size_t)(end - head) : HEAD_SIZE);
}

void id3gen_harness_start(void)
{
    /* The host never uses sequence number 0, so it can tell that this reply was not asked for. */
    const uint8_t announcement[HEAD_SIZE] = { HELLO, 0u, 0u };
    id3gen_frame_begin(&reader, inbox.bytes + PADDING, REQUEST_CAPACITY);
    respond(announcement, HEAD_SIZE);
}

void id3gen_harness_take(uint8_t byte)
{
    const size_t size = id3gen_frame_take(&reader, byte);
    /* On a line that echoes, answering a reply would never end. */
    if (size >= HEAD_SIZE && reader.bytes[0] < REPLY) {
        respond(reader.bytes, size);
    }
}

void id3gen_main(void)
{
    id3gen_harness_start();
    for (;;) {
        id3gen_harness_take(id3gen_port_read());
    }
}
