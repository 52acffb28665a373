#include "common/buf.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

void buf_free(struct buf *buf)
{
    free(buf->data);
    *buf = (struct buf){ 0 };
}

void buf_wipe(struct buf *buf)
{
    if (buf->data)
        explicit_bzero(buf->data, buf->capacity);
    buf_free(buf);
}

void buf_reserve(struct buf *buf, size_t length)
{
    if (length > SIZE_MAX / 4 - buf->length)
        abort();
    size_t needed = buf->length + length + 1;
    if (!buf->data || needed > buf->capacity) {
        buf->capacity = MAX(MAX(needed, buf->capacity * 2), 64);
        buf->data = xrealloc(buf->data, buf->capacity, 1);
        buf->data[buf->length] = '\0';
    }
}

char *buf_extend(struct buf *buf, size_t length)
{
    buf_reserve(buf, length);
    char *added = buf->data + buf->length;
    buf->length += length;
    buf->data[buf->length] = '\0';
    return added;
}

void buf_truncate(struct buf *buf, size_t length)
{
    if (length < buf->length) {
        buf->length = length;
        buf->data[length] = '\0';
    }
}

void buf_add(struct buf *buf, const void *data, size_t length)
{
    char *added = buf_extend(buf, length);
    if (length > 0)
        memcpy(added, data, length);
}

void buf_add_char(struct buf *buf, char c)
{
    *buf_extend(buf, 1) = c;
}

void buf_add_text(struct buf *buf, const char *text)
{
    buf_add(buf, text, strlen(text));
}

void buf_vprintf(struct buf *buf, const char *format, va_list args)
{
    AUTO_FREE char *text = NULL;
    int length = vasprintf(&text, format, args);
    if (length < 0)
        abort();
    buf_add(buf, text, (size_t)length);
}

void buf_printf(struct buf *buf, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    buf_vprintf(buf, format, args);
    va_end(args);
}

void buf_add_float(struct buf *buf, double number)
{
    if (!isfinite(number)) {
        buf_add_text(buf, isnan(number) ? "nan" : number < 0 ? "-inf" : "inf");
        return;
    }
    char text[32];
    int decimals = 0;
    for (;; decimals++) {
        snprintf(text, sizeof text, "%.*e", decimals, number);
        if (decimals == DBL_DECIMAL_DIG - 1 || strtod(text, NULL) == number)
            break;
    }
    int exponent = (int)strtol(strchr(text, 'e') + 1, NULL, 10);
    if (exponent < -4 || exponent >= 16)
        buf_add_text(buf, text);
    else
        buf_printf(buf, "%.*f", MAX(decimals - exponent, 1), number);
}
