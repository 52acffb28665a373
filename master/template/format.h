/*
 * format.h - one field of a format, for the % operator and for str.format. For format*.c only.
 *
 * Messages quote nothing of the format, which may be secret.
 */
#pragma once

#include "master/template/render.h"

enum { STEPS_PER_FIELD = 16 };

struct spec {
    struct bytes fill;
    char align, sign, grouping, type; /* 0 if not given */
    bool alternate, zero;
    int64_t width, precision, least_digits; /* precision is -1 if not given */
};

/* Each adds a value to out, laid out by spec. */
void format_text(struct buf *out, const struct spec *spec, char align, struct bytes text);
bool format_integer(struct render *r, struct buf *out, const struct spec *spec, int64_t integer);
bool format_real(struct render *r, struct buf *out, const struct spec *spec, double real);

/* !s, !r and !a, or %s, %r and %a. */
struct value *format_conversion(struct render *r, struct value *value, char conversion);

/* Reads a format from left to right. */
struct cursor {
    struct bytes text;
    size_t at;
};

static inline char peek(const struct cursor *c, size_t ahead)
{
    return (char)(c->at + ahead < c->text.length ? c->text.data[c->at + ahead] : 0);
}

static inline bool is_one_of(char c, const char *set)
{
    return c && strchr(set, c);
}

/* The next byte, if it is one of set. */
static inline char take(struct cursor *c, const char *set)
{
    char next = peek(c, 0);
    return (char)(is_one_of(next, set) ? (c->at++, next) : 0);
}

static inline struct bytes take_until(struct cursor *c, const char *set)
{
    size_t start = c->at;
    while (c->at < c->text.length && !is_one_of(peek(c, 0), set))
        c->at++;
    return slice_of(c->text, start, c->at);
}

/* Anything past the longest string is as bad as any larger number. */
static inline int64_t take_number(struct cursor *c)
{
    int64_t number = 0;
    for (char digit; (digit = take(c, "0123456789"));)
        number = MIN(number * 10 + (digit - '0'), 2 * (int64_t)TEMPLATE_MAX_STRING);
    return number;
}
