/*
 * error.h - what went wrong, and where.
 *
 * A function that can fail takes a struct error last, returns -1 and leaves its outputs alone. Callers add context
 * with error_wrap, and only the top of a program prints. Each macro here yields -1, so "return error_set(...)" works.
 * A message starts in lower case, has no full stop and never quotes a secret.
 */
#pragma once

#include "common/buf.h"

/* A place in a file. Lines and columns count from 1; 0 is unknown. */
struct pos {
    const char *file;
    uint32_t line, column;
};

enum error_kind {
    ERROR_OTHER,
    ERROR_SYNTAX, /* YAML, JSON or a template does not parse */
    ERROR_SYSTEM, /* errnum says more */
};

struct error {
    enum error_kind kind;
    int errnum;
    char file[256];
    uint32_t line, column;
    char message[1024];
    char notes[3072]; /* further lines, each after a newline */
};

#define error_set(err, ...) (error_fill(err, ERROR_OTHER, (struct pos){ 0 }, __VA_ARGS__), error_failure())
#define error_at(err, pos, ...) (error_fill(err, ERROR_OTHER, pos, __VA_ARGS__), error_failure())
#define error_syntax(err, pos, ...) (error_fill(err, ERROR_SYNTAX, pos, __VA_ARGS__), error_failure())
/* "message: No such file or directory" */
#define error_errno(err, errnum, ...) (error_fill_errno(err, errnum, __VA_ARGS__), error_failure())
/* Puts "context: " before the message. */
#define error_wrap(err, ...) (error_prefix(err, __VA_ARGS__), error_failure())
/* Adds a line below the message, such as "included from web/init.sls:3". */
#define error_note(err, ...) (error_append(err, __VA_ARGS__), error_failure())
/* Gives a place to an error that has none. */
#define error_locate(err, pos) (error_place(err, pos), error_failure())

/* Adds "file:line:column: message" and the notes, with no final newline. */
void error_format(const struct error *err, struct buf *out);

void error_fill(struct error *err, enum error_kind kind, struct pos pos, const char *format, ...) PRINTF(4, 5);
void error_fill_errno(struct error *err, int errnum, const char *format, ...) PRINTF(3, 4);
void error_prefix(struct error *err, const char *format, ...) PRINTF(2, 3);
void error_append(struct error *err, const char *format, ...) PRINTF(2, 3);
void error_place(struct error *err, struct pos pos);

/* Inline, so that the compiler and the analyser know the result of the macros. */
static inline int error_failure(void)
{
    return -1;
}
