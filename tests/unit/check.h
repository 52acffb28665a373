/*
 * check.h - unit tests. TEST(name) { ... } defines one, and gives its body a fresh arena and a struct error *err.
 *
 * A check that fails reports itself and ends the process. The runner starts one process for each test.
 */
#pragma once

#include "common/value.h"

typedef void test_body(struct arena *arena, struct error *err);
void test_register(const char *file, const char *name, test_body *body);

#define TEST(name)                                                                                                     \
    static test_body test_##name;                                                                                      \
    __attribute__((constructor)) static void register_##name(void)                                                     \
    {                                                                                                                  \
        test_register(__FILE__, #name, test_##name);                                                                   \
    }                                                                                                                  \
    static void test_##name(__attribute__((unused)) struct arena *arena, __attribute__((unused)) struct error *err)

#define HERE ((struct pos){ __FILE__, __LINE__ })

#define CHECK(condition) ((condition) ? (void)0 : check_failed(HERE, "%s", #condition))
#define CHECK_INT(got, want) check_int(HERE, (int64_t)(got), (int64_t)(want))
#define CHECK_TEXT(got, want) check_text(HERE, got, want)
/* Compares with json_write's one-line form: {"a": [1, 2]} */
#define CHECK_JSON(value, want) check_json(HERE, value, want)
/* The call must succeed; or fail, with part somewhere in the formatted error. */
#define CHECK_OK(call) ((call) >= 0 ? (void)0 : check_failed_with(HERE, err))
#define CHECK_FAILS(call, part) check_fails(HERE, call, err, part)

/* Test data, written as JSON in which ' stands for ". */
struct value *from_json(struct arena *arena, const char *json);

/* A directory that is removed when the arena is freed. */
const char *scratch_dir(struct arena *arena);

_Noreturn void check_failed(struct pos pos, const char *format, ...) PRINTF(2, 3);
_Noreturn void check_failed_with(struct pos pos, const struct error *err);
void check_int(struct pos pos, int64_t got, int64_t want);
void check_text(struct pos pos, const char *got, const char *want);
void check_json(struct pos pos, const struct value *value, const char *want);
void check_fails(struct pos pos, int result, const struct error *err, const char *part);
