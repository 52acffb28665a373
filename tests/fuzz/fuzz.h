/*
 * fuzz.h - fuzz targets. FUZZ(name) { ... } defines one, and gives its body an arena, the input and a struct error
 * *err.
 *
 * The input has a NUL after it. A target may refuse it, but must not crash, leak, hang or fail a REQUIRE.
 */
#pragma once

#include "common/value.h"

typedef void fuzz_body(struct arena *arena, struct bytes input, struct error *err);
void fuzz_register(const char *name, fuzz_body *body);

#define FUZZ(name)                                                                                                     \
    static fuzz_body fuzz_##name;                                                                                      \
    __attribute__((constructor)) static void register_##name(void)                                                     \
    {                                                                                                                  \
        fuzz_register(#name, fuzz_##name);                                                                             \
    }                                                                                                                  \
    static void fuzz_##name(struct arena *arena, struct bytes input, struct error *err)

#define REQUIRE(condition) ((condition) ? (void)0 : fuzz_failed(__FILE__, __LINE__, #condition))
_Noreturn void fuzz_failed(const char *file, int line, const char *condition);

/* Takes what comes before the first form feed from *input, or all if it has none. */
struct bytes fuzz_section(struct arena *arena, struct bytes *input);

/* libFuzzer's entry points, to the target that FUZZ_TARGET names. */
int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
