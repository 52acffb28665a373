#include "common/log.h"

#include "common/clock.h"
#include "common/utf8.h"

#include <errno.h>
#include <stdio.h>

enum { LINES_PER_MINUTE = 20 };

static void emit(const char *level, const struct buf *text)
{
    AUTO_BUF struct buf line = { 0 };
    buf_printf(&line, "%s: %s", program_invocation_short_name, level);
    utf8_add_printable(&line, buf_bytes(text));
    buf_add_char(&line, '\n');
    fputs(line.data, stderr);
}

PRINTF(2, 0) static void emit_format(const char *level, const char *format, va_list args)
{
    AUTO_BUF struct buf text = { 0 };
    buf_vprintf(&text, format, args);
    emit(level, &text);
}

void log_info(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    emit_format("", format, args);
    va_end(args);
}

void log_warning(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    emit_format("warning: ", format, args);
    va_end(args);
}

void log_error(const struct error *err)
{
    AUTO_BUF struct buf text = { 0 };
    error_format(err, &text);
    emit("error: ", &text);
}

void log_limited(struct log_limit *limit, const char *format, ...)
{
    int64_t now = clock_steady();
    if (now >= limit->window_end) {
        if (limit->dropped)
            log_warning("%u more warnings of this kind were left out", limit->dropped);
        *limit = (struct log_limit){ .window_end = now + MINUTES(1) };
    }
    if (limit->logged == LINES_PER_MINUTE) {
        limit->dropped++;
        return;
    }
    limit->logged++;
    va_list args;
    va_start(args, format);
    emit_format("warning: ", format, args);
    va_end(args);
}
