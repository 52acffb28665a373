#include "common/error.h"

#define FORMAT_ARGS(buf, format)                                                                                       \
    do {                                                                                                               \
        va_list args;                                                                                                  \
        va_start(args, format);                                                                                        \
        buf_vprintf(buf, format, args);                                                                                \
        va_end(args);                                                                                                  \
    } while (0)

static void store(char *field, size_t size, const char *text)
{
    size_t length = strnlen(text, size - 1);
    memcpy(field, text, length);
    field[length] = '\0';
}

static void reset(struct error *err, enum error_kind kind, int errnum, const struct buf *message)
{
    err->kind = kind;
    err->errnum = errnum;
    err->file[0] = err->notes[0] = '\0';
    err->line = err->column = 0;
    store(err->message, sizeof err->message, buf_text(message));
}

void error_fill(struct error *err, enum error_kind kind, struct pos pos, const char *format, ...)
{
    AUTO_BUF struct buf message = { 0 };
    FORMAT_ARGS(&message, format);
    reset(err, kind, 0, &message);
    error_place(err, pos);
}

void error_fill_errno(struct error *err, int errnum, const char *format, ...)
{
    AUTO_BUF struct buf message = { 0 };
    FORMAT_ARGS(&message, format);
    buf_printf(&message, ": %s", strerror(errnum));
    reset(err, ERROR_SYSTEM, errnum, &message);
}

void error_prefix(struct error *err, const char *format, ...)
{
    AUTO_BUF struct buf message = { 0 };
    FORMAT_ARGS(&message, format);
    buf_printf(&message, ": %s", err->message);
    store(err->message, sizeof err->message, buf_text(&message));
}

void error_append(struct error *err, const char *format, ...)
{
    AUTO_BUF struct buf notes = { 0 };
    buf_printf(&notes, "%s\n", err->notes);
    FORMAT_ARGS(&notes, format);
    store(err->notes, sizeof err->notes, buf_text(&notes));
}

void error_place(struct error *err, struct pos pos)
{
    if (err->file[0] || !pos.file)
        return;
    store(err->file, sizeof err->file, pos.file);
    err->line = pos.line;
    err->column = pos.column;
}

void error_format(const struct error *err, struct buf *out)
{
    if (err->file[0]) {
        buf_printf(out, "%s:", err->file);
        if (err->line)
            buf_printf(out, "%u:", err->line);
        if (err->line && err->column)
            buf_printf(out, "%u:", err->column);
        buf_add_char(out, ' ');
    }
    buf_printf(out, "%s%s", err->message, err->notes);
}
