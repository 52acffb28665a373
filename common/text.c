#include "common/text.h"

/* The last span that starts at or before offset. There is at least one span. */
static size_t span_at(const struct text *text, size_t offset)
{
    size_t low = 0, high = text->span_count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        if (text->spans[middle].offset <= offset)
            low = middle;
        else
            high = middle;
    }
    return low;
}

struct pos text_pos(const struct text *text, size_t offset)
{
    if (text->span_count == 0)
        return (struct pos){ 0 };
    const struct text_span *span = &text->spans[span_at(text, offset)];
    struct pos pos = span->pos;
    for (size_t i = span->offset; span->verbatim && i < MIN(offset, text->bytes.length); i++) {
        char c = text->bytes.data[i];
        if (c == '\n')
            pos = (struct pos){ pos.file, pos.line + 1, 1 };
        else
            pos.column += (c & 0xc0) != 0x80;
    }
    return pos;
}

bool text_is_secret(const struct text *text, size_t start, size_t end)
{
    for (size_t i = span_at(text, start); i < text->span_count && text->spans[i].offset < end; i++)
        if (text->spans[i].secret)
            return true;
    return false;
}
