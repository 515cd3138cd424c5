/* Flips each bit of a model's tables in turn, as a bad flash cell would, and prints what came of it.
 *
 *   table_mutator VECTORS PROBES
 *
 * Each file holds records, each followed by its right result. A flip is "caught" if a vector
 * fails, "missed" if only a probe does, and otherwise "harmless". */
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static uint8_t read_byte(const uint8_t *address);

#define MODEL_FLASH_DATA(name) __attribute__((section("tables")))
#define MODEL_READ_BYTE(address) read_byte(address)
#include "id3gen_check_model.c"

enum { HARMLESS, MISSED, CAUGHT };

typedef struct {
    size_t count;
    struct { uint8_t record[ID3GEN_SUBJECT_RECORD_SIZE], result[ID3GEN_SUBJECT_RESULT_SIZE]; } *cases;
} cases_t;

extern const uint8_t __start_tables[], __stop_tables[];
static const uint8_t *bad_cell;
static int bad_bits, on_failure, reads_left;

static uint8_t read_byte(const uint8_t *address)
{
    if (address < __start_tables || address >= __stop_tables || reads_left-- == 0) {
        _exit(on_failure); /* A device would crash or hang, which is no pass either. */
    }
    return address == bad_cell ? *address ^ bad_bits : *address;
}

static cases_t map_cases(const char *path)
{
    cases_t all;
    int file = fileno(fopen(path, "rb"));
    size_t size = lseek(file, 0, SEEK_END);
    all.cases = mmap(NULL, size, PROT_READ, MAP_SHARED, file, 0);
    all.count = size / sizeof *all.cases;
    return all;
}

static void run(cases_t all, int failure)
{
    static union { id3gen_subject_input_t input; uint8_t past_it[1 << 19]; } room;
    on_failure = failure;
    for (size_t i = 0; i < all.count; i++) {
        reads_left = 100000;
        id3gen_subject_load(&room.input, all.cases[i].record);
        id3gen_subject_result(&room.input, id3gen_subject_predict(&room.input), BODY);
        if (memcmp(BODY, all.cases[i].result, ID3GEN_SUBJECT_RESULT_SIZE) != 0) {
            _exit(failure);
        }
    }
}

int main(int count, char **paths)
{
    const char *words[] = {"harmless", "missed", "caught"};
    cases_t vectors = map_cases(paths[1]), probes = map_cases(paths[2]);
    run(vectors, CAUGHT);
    run(probes, MISSED);
    for (bad_cell = __start_tables; bad_cell < __stop_tables; bad_cell++) {
        for (bad_bits = 1; bad_bits < 256; bad_bits *= 2) {
            int status;
            if (fork() == 0) {
                run(vectors, CAUGHT);
                run(probes, MISSED);
                _exit(HARMLESS);
            }
            wait(&status);
            puts(words[WIFEXITED(status) ? WEXITSTATUS(status) : CAUGHT]);
        }
    }
    return 0;
}
