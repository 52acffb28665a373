#include "master/compile/quote.h"

#include "common/utf8.h"

/* A longer line is not worth quoting. */
enum { QUOTE_MAX_BYTES = 300 };

static struct bytes line_of(struct bytes text, uint32_t number)
{
    const char *start = text.data, *end = text.data + text.length;
    for (; number > 1 && start < end; number--) {
        const char *newline = memchr(start, '\n', (size_t)(end - start));
        start = newline ? newline + 1 : end;
    }
    return (struct bytes){ start, strcspn(start, "\r\n") };
}

void quote_line(const char *file, struct bytes source, struct error *err)
{
    struct bytes line = line_of(utf8_skip_bom(source), err->line);
    if (!streq(file, err->file) || !err->line || !line.length || line.length > QUOTE_MAX_BYTES)
        return;
    AUTO_BUF struct buf quote = { 0 };
    buf_printf(&quote, "%5u | ", err->line);
    utf8_add_printable(&quote, line);
    if (err->column) {
        buf_add_text(&quote, "\n      | ");
        size_t offset = 0;
        for (uint32_t column = 1; column < err->column && offset < line.length; column++)
            buf_add_char(&quote, utf8_next(line, &offset) == '\t' ? '\t' : ' ');
        buf_add_char(&quote, '^');
    }
    buf_add_text(&quote, err->notes);
    err->notes[0] = '\0';
    error_append(err, "%s", buf_text(&quote));
}
