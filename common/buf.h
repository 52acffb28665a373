/*
 * buf.h - a growing run of bytes.
 *
 * Start with { 0 }. Once anything was added, data ends in a NUL that length does not count.
 */
#pragma once

#include "common/base.h"

#include <stdarg.h>

struct buf {
    char *data;
    size_t length, capacity;
};

void buf_free(struct buf *buf);
void buf_wipe(struct buf *buf); /* zeroes the bytes, then frees them */
#define AUTO_BUF AUTO(buf_free)

/* Makes room for length more bytes. */
void buf_reserve(struct buf *buf, size_t length);

/* Makes the buffer longer by length bytes and returns them, for the caller to fill. */
char *buf_extend(struct buf *buf, size_t length) __attribute__((returns_nonnull));
void buf_truncate(struct buf *buf, size_t length);

void buf_add(struct buf *buf, const void *data, size_t length);
void buf_add_char(struct buf *buf, char c);
void buf_add_text(struct buf *buf, const char *text);
void buf_printf(struct buf *buf, const char *format, ...) PRINTF(2, 3);
void buf_vprintf(struct buf *buf, const char *format, va_list args) PRINTF(2, 0);

/* The fewest digits that read back as the same number, spelled as Python does: 1.0, 0.25, 1e+16, inf, nan. */
void buf_add_float(struct buf *buf, double number);

static inline const char *buf_text(const struct buf *buf)
{
    return buf->data ? buf->data : "";
}

static inline struct bytes buf_bytes(const struct buf *buf)
{
    return (struct bytes){ buf_text(buf), buf->length };
}
