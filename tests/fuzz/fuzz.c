#include "tests/fuzz/fuzz.h"

#include "pki/random.h"

#include <stdio.h>

static fuzz_body *chosen;

void fuzz_register(const char *name, fuzz_body *body)
{
    const char *wanted = getenv("FUZZ_TARGET");
    chosen = wanted && streq(name, wanted) ? body : chosen;
}

void fuzz_failed(const char *file, int line, const char *condition)
{
    fprintf(stderr, "%s:%d: not true: %s\n", file, line, condition);
    abort();
}

struct bytes fuzz_section(struct arena *arena, struct bytes *input)
{
    const char *start = input->data, *feed = memchr(start, '\f', input->length);
    const size_t length = feed ? (size_t)(feed - start) : input->length, taken = length + (feed != NULL);
    *input = (struct bytes){ start + taken, input->length - taken };
    return (struct bytes){ arena_copy(arena, start, length), length };
}

int LLVMFuzzerInitialize(int *argc, char ***argv) // NOLINT(readability-non-const-parameter)
{
    (void)argc, (void)argv;
    REQUIRE(chosen);
    pki_init();
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct error err;
    chosen(arena, (struct bytes){ arena_copy(arena, data, size), size }, &err);
    return 0;
}
