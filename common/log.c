#include "common/log.h"

#include "common/clock.h"
#include "common/utf8.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <syslog.h>
#include <unistd.h>

enum { LINES_PER_MINUTE = 20 };

/* The variable is inherited, so it says which stream it means. */
static bool goes_to_journal(void)
{
    const char *stream = getenv("JOURNAL_STREAM");
    struct stat status;
    if (!stream || fstat(STDERR_FILENO, &status) < 0)
        return false;
    AUTO_FREE char *ours = xprintf("%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    return streq(stream, ours);
}

static void emit(int level, const struct buf *text)
{
    static const char *const labels[] = { [LOG_ERR] = "error: ", [LOG_WARNING] = "warning: ", [LOG_INFO] = "" };
    AUTO_BUF struct buf printable = { 0 }, lines = { 0 };
    buf_add_text(&printable, labels[level]);
    utf8_add_printable(&printable, buf_bytes(text));
    if (goes_to_journal()) {
        /* It names the program itself, and takes a level from the start of each line. */
        for (char *rest = printable.data; rest;)
            buf_printf(&lines, "<%d>%s\n", level, strsep(&rest, "\n"));
    } else {
        buf_printf(&lines, "%s: %s\n", program_invocation_short_name, buf_text(&printable));
    }
    fputs(buf_text(&lines), stderr);
}

PRINTF(2, 0) static void emit_format(int level, const char *format, va_list args)
{
    AUTO_BUF struct buf text = { 0 };
    buf_vprintf(&text, format, args);
    emit(level, &text);
}

void log_info(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    emit_format(LOG_INFO, format, args);
    va_end(args);
}

void log_warning(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    emit_format(LOG_WARNING, format, args);
    va_end(args);
}

void log_error(const struct error *err)
{
    AUTO_BUF struct buf text = { 0 };
    error_format(err, &text);
    emit(LOG_ERR, &text);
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
    emit_format(LOG_WARNING, format, args);
    va_end(args);
}
