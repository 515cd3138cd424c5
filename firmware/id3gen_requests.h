/* Answers the host's requests about one model, whose id3gen_check_*.c includes this file last.
 *
 * Any request may be repeated, also after a reset: only a window carries over from one to the
 * next, and its requests say where they belong. */
#include "id3gen_harness.h"
#include "id3gen_port.h"

#define PROTOCOL_VERSION 3u

/* A message begins with its kind and a sequence number of two bytes. A request then has the
 * address of its model. */
#define HEAD_SIZE 3u
#define REQUEST_HEAD_SIZE 4u
enum { HELLO = 1, CHECK, SHOW, STACK, PUSH, CLAIM, LABEL, ARRAY, INTACT };
enum { REFUSED = 0x7F, REPLY = 0x80 };

#define LARGER(a, b) ((a) > (b) ? (a) : (b))
#define RECORD_SIZE ID3GEN_SUBJECT_RECORD_SIZE
#define BATCH LARGER((ID3GEN_BATCH_BYTES) / RECORD_SIZE, ID3GEN_SUBJECT_LEAST_BATCH)
#define PADDING (LARGER(sizeof(id3gen_subject_input_t), RECORD_SIZE + 1u) - RECORD_SIZE)
#define REQUEST_CAPACITY (REQUEST_HEAD_SIZE + (size_t)BATCH * RECORD_SIZE + ID3GEN_CRC_SIZE)
#define HELLO_BODY (19u + sizeof ID3GEN_SUBJECT_NAME)

/* A request arrives PADDING bytes in, so that its first record can be unpacked where it lies:
 * a small board has no room for two copies of a wide one. For the same reason, the reply to PUSH,
 * which holds every feature, overwrites its request. */
static union {
    id3gen_subject_input_t input;
    uint8_t bytes[PADDING + REQUEST_CAPACITY];
#if defined(ID3GEN_SUBJECT_SAMPLE_SIZE)
    uint8_t status[HEAD_SIZE + 28u + 2u * ID3GEN_SUBJECT_FEATURE_COUNT + ID3GEN_CRC_SIZE];
#endif
#if defined(ID3GEN_SUBJECT_LABEL_ROOM)
    char label[ID3GEN_SUBJECT_LABEL_ROOM];
#endif
#if defined(ID3GEN_SUBJECT_READING)
    ID3GEN_SUBJECT_READING readings[RECORD_SIZE / sizeof(ID3GEN_SUBJECT_READING)];
#endif
} inbox;
static uint8_t reply[HEAD_SIZE + LARGER(ID3GEN_SUBJECT_RESULT_SIZE, HELLO_BODY) + ID3GEN_CRC_SIZE];
#define BODY (reply + HEAD_SIZE)

static struct {
    uint8_t head[HEAD_SIZE];
    const uint8_t *body; /* the part that has not been worked on */
    size_t size;
    uint32_t digest, ticks, worst;
} request;
#define KIND (request.head[0])

enum { LISTENING, RECEIVED, WORKING, SENDING };
static uint8_t state, address, models;
static id3gen_frame_reader_t reader;
static id3gen_frame_writer_t writer;
static id3gen_subject_answer_t answer;

static const uint8_t *consume(size_t size)
{
    request.size -= size;
    request.body += size;
    return request.body - size;
}

static void measure(void (*work)(void))
{
    const uint32_t ticks = id3gen_port_measure(work);
    request.ticks += ticks;
    request.worst = LARGER(ticks, request.worst);
}

static void predict(void)
{
    answer = id3gen_subject_predict(&inbox.input);
}

/* Leaves the results of the request's next record in BODY. */
static void check_record(void)
{
    id3gen_subject_load(&inbox.input, consume(RECORD_SIZE));
    measure(predict);
    id3gen_subject_result(&inbox.input, answer, BODY);
    request.digest = id3gen_crc_add(request.digest, BODY, ID3GEN_SUBJECT_RESULT_SIZE);
}

#if defined(ID3GEN_SUBJECT_SAMPLE_SIZE) || ID3GEN_SUBJECT_INTERFACE
static uint32_t consume_number(void)
{
    uint32_t number;
    id3gen_load(&number, consume(4u), 4u, 1u);
    return number;
}
#endif

/* Each request has a function that fills its reply and returns the end, or NULL to refuse. */

static uint8_t *hello(void)
{
    uint8_t *end = id3gen_put_number(BODY, PROTOCOL_VERSION, 1u);
    end = id3gen_put_number(end, ID3GEN_SUBJECT_ID, 4u);
    end = id3gen_put_number(end, ID3GEN_SUBJECT_FOR_SPEED, 1u);
    end = id3gen_put_number(end, ID3GEN_SUBJECT_OUTPUTS, 1u);
    end = id3gen_put_number(end, ID3GEN_SUBJECT_INTERFACE, 1u);
    end = id3gen_put_number(end, ID3GEN_SUBJECT_CODE_CRC, 4u);
    end = id3gen_put_number(end, models, 1u);
    end = id3gen_put_number(end, RECORD_SIZE, 4u);
    end = id3gen_put_number(end, BATCH, 2u);
    id3gen_load(end, (const uint8_t *)ID3GEN_SUBJECT_NAME, 1u, sizeof ID3GEN_SUBJECT_NAME);
    return end + sizeof ID3GEN_SUBJECT_NAME - 1u;
}

static uint8_t *checked(void)
{
    uint8_t *end = id3gen_put_number(BODY, ~request.digest, 4u);
    end = id3gen_put_number(end, request.ticks, 4u);
    return id3gen_put_number(end, request.worst, 4u);
}

static uint8_t *show(void)
{
    check_record();
    return BODY + ID3GEN_SUBJECT_RESULT_SIZE;
}

#if defined(ID3GEN_SUBJECT_SAMPLE_SIZE)
static id3gen_subject_window_t window;
static id3gen_subject_sample_t sample;
static id3gen_subject_pushed_t pushed;
static bool is_complete;
/* The samples so far, the windows among them, and the sample that completed the last. */
static uint32_t position, windows, completed;

/* Samples that do not follow on from the last are not taken, so a repeat does no harm. */
static void begin_samples(void)
{
    const uint32_t from = consume_number();
    if (from == 0u) {
        id3gen_subject_reset(&window);
        position = windows = completed = 0u;
    }
    if (from != position) {
        request.size = 0u;
    }
}

static void push_sample(void)
{
    is_complete = id3gen_subject_push(&window, &sample, &pushed);
}

static void check_sample(void)
{
    id3gen_subject_load_sample(&sample, consume(ID3GEN_SUBJECT_SAMPLE_SIZE));
    measure(push_sample);
    position++;
    if (is_complete) {
        windows++;
        completed = position;
    }
}

static uint8_t *status(void)
{
    uint8_t *end = id3gen_put_number(inbox.status + HEAD_SIZE, position, 4u);
    end = id3gen_put_number(end, request.ticks, 4u);
    end = id3gen_put_number(end, request.worst, 4u);
    end = id3gen_put_number(end, windows, 4u);
    end = id3gen_put_number(end, completed, 4u);
    end = id3gen_put_number(end, id3gen_subject_pushed_bits(pushed), 4u);
    end = id3gen_put_number(end, id3gen_subject_uses_fallback(&window.features), 4u);
    id3gen_load(end, (const uint8_t *)&window.features, 2u, ID3GEN_SUBJECT_FEATURE_COUNT);
    return end + 2u * ID3GEN_SUBJECT_FEATURE_COUNT;
}
#endif

#if defined(ID3GEN_SUBJECT_LABEL_ROOM)
static uint8_t *label(void)
{
    size_t size = 0u;
    (void)id3gen_subject_label(consume_number(), inbox.label);
    while (size < sizeof inbox.label && inbox.label[size] != '\0') {
        size++;
    }
    return id3gen_put_number(BODY, ~id3gen_crc_add(ID3GEN_CRC_START, inbox.bytes, size), 4u);
}
#endif

#if defined(ID3GEN_SUBJECT_READING)
/* The difference between the bits of the two ways to predict. */
static uint8_t *array(void)
{
    union { uint32_t bits; id3gen_subject_predicted_t answer; } first = { 0u }, second = { 0u };
    id3gen_subject_load(&inbox.input, consume(RECORD_SIZE));
    first.answer = id3gen_subject_predict_fields(&inbox.input);
    second.answer = id3gen_subject_predict_array(inbox.readings);
    return id3gen_put_number(BODY, first.bits ^ second.bits, 4u);
}
#endif

static uint8_t *serve(void)
{
    switch (KIND) {
    case HELLO:
        return hello();
    case CHECK:
        return request.size == 0u ? checked() : NULL;
    case SHOW:
        return request.size == RECORD_SIZE ? show() : NULL;
    case STACK:
        return id3gen_put_number(BODY, id3gen_port_stack_used(), 4u);
#if defined(ID3GEN_SUBJECT_SAMPLE_SIZE)
    case PUSH:
        return status();
#endif
#if ID3GEN_SUBJECT_INTERFACE
    case CLAIM:
        return request.size == 4u
            ? id3gen_put_number(BODY, id3gen_subject_false_claim(consume_number()), 4u) : NULL;
#endif
#if defined(ID3GEN_SUBJECT_LABEL_ROOM)
    case LABEL:
        return request.size == 4u ? label() : NULL;
#endif
#if defined(ID3GEN_SUBJECT_READING)
    case ARRAY:
        return request.size == RECORD_SIZE ? array() : NULL;
#endif
#if defined(id3gen_subject_self_test)
    case INTACT:
        return id3gen_put_number(BODY, id3gen_subject_self_test(), 4u);
#endif
    default:
        return NULL;
    }
}

static void begin(void)
{
    request.digest = ID3GEN_CRC_START;
    request.ticks = request.worst = 0u;
#if defined(ID3GEN_SUBJECT_SAMPLE_SIZE)
    if (KIND == PUSH && request.size < 4u) {
        KIND = REFUSED;
    } else if (KIND == PUSH) {
        begin_samples();
    }
#endif
    state = WORKING;
}

static void respond(void)
{
    const uint8_t *const end = serve();
    uint8_t *const head = KIND == PUSH ? inbox.bytes : reply;
    head[0] = (uint8_t)(REPLY | (end != NULL ? KIND : REFUSED));
    head[1] = request.head[1];
    head[2] = request.head[2];
    id3gen_frame_send(&writer, head, end != NULL ? (size_t)(end - head) : HEAD_SIZE);
    state = SENDING;
}

void ID3GEN_SUBJECT_START(uint8_t own_address, uint8_t model_count);
void ID3GEN_SUBJECT_TAKE(uint8_t byte);
int ID3GEN_SUBJECT_POLL(void);

void ID3GEN_SUBJECT_START(uint8_t own_address, uint8_t model_count)
{
    address = own_address;
    models = model_count;
    id3gen_frame_begin(&reader, inbox.bytes + PADDING, REQUEST_CAPACITY);
    /* The host never uses sequence number 0, so it can tell that this reply was not asked for. */
    KIND = HELLO;
    request.head[1] = request.head[2] = 0u;
    state = address == 0u ? RECEIVED : LISTENING;
}

/* While a request is in hand, bytes are dropped. They can only be the host asking after it. */
void ID3GEN_SUBJECT_TAKE(uint8_t byte)
{
    const size_t size = state == LISTENING ? id3gen_frame_take(&reader, byte) : 0u;
    /* On a line that echoes, answering a reply would never end. */
    if (size >= REQUEST_HEAD_SIZE && reader.bytes[0] < REPLY && reader.bytes[HEAD_SIZE] == address) {
        id3gen_load(request.head, reader.bytes, 1u, HEAD_SIZE);
        request.body = reader.bytes + REQUEST_HEAD_SIZE;
        request.size = size - REQUEST_HEAD_SIZE;
        state = RECEIVED;
    }
}

int ID3GEN_SUBJECT_POLL(void)
{
    if (state == LISTENING) {
        return ID3GEN_HARNESS_IDLE;
    }
    if (state == SENDING) {
        const uint8_t byte = id3gen_frame_give(&writer);
        state = writer.next != NULL ? SENDING : LISTENING;
        return byte;
    }
    if (state == RECEIVED) {
        begin();
    } else if (KIND == CHECK && request.size >= RECORD_SIZE) {
        check_record();
#if defined(ID3GEN_SUBJECT_SAMPLE_SIZE)
    } else if (KIND == PUSH && request.size >= ID3GEN_SUBJECT_SAMPLE_SIZE) {
        check_sample();
#endif
    } else {
        respond();
    }
    return ID3GEN_HARNESS_BUSY;
}
