#include "states/modules/lines.h"

/* Cuts the first line off *rest, in place. */
static struct line cut_line(char **rest)
{
    char *text = *rest, *end = strchrnul(text, '\n');
    bool ended = *end, crlf = ended && end > text && end[-1] == '\r';
    *rest = end + ended;
    *(end - crlf) = '\0';
    return (struct line){ text, crlf ? "\r\n" : ended ? "\n" : "" };
}

int lines_split(struct arena *arena, struct bytes text, struct lines *out, struct error *err)
{
    char *rest = arena_copy(arena, text.data, text.length);
    if (strlen(rest) != text.length)
        return error_set(err, "it holds a NUL byte, so it is not text");
    struct lines lines = { arena };
    while (*rest) {
        if (lines.count == LINES_MAX)
            return error_set(err, "it has more than the limit of %d lines", LINES_MAX);
        PUSH(arena, lines.at, lines.count, cut_line(&rest));
    }
    lines.newline = lines.count > 0 && *lines.at[0].ending ? lines.at[0].ending : "\n";
    *out = lines;
    return 0;
}

const char *lines_join(const struct lines *lines)
{
    AUTO_BUF struct buf text = { 0 };
    for (size_t i = 0; i < lines->count; i++) {
        const struct line *line = &lines->at[i];
        if (!*line->text && !*line->ending)
            continue;
        if (text.length > 0 && text.data[text.length - 1] != '\n')
            buf_add_text(&text, lines->newline);
        buf_add_text(&text, line->text);
        buf_add_text(&text, line->ending);
    }
    return arena_strdup(lines->arena, buf_text(&text));
}

void lines_insert(struct lines *lines, size_t index, const char *text)
{
    size_t moved = lines->count - index, added = 1;
    for (const char *c = text; *c; c++)
        added += *c == '\n' && c[1];
    for (size_t i = 0; i < added; i++)
        PUSH(lines->arena, lines->at, lines->count, (struct line){ 0 });
    memmove(&lines->at[index + added], &lines->at[index], moved * sizeof(*lines->at));
    char *rest = arena_strdup(lines->arena, text);
    for (size_t i = 0; i < added; i++)
        lines->at[index + i] = (struct line){ cut_line(&rest).text, lines->newline };
}

void lines_drop(struct lines *lines, size_t index)
{
    lines->at[index] = (struct line){ "", "" };
}

bool lines_hold(const struct lines *lines, size_t index, const struct lines *part, bool loosely)
{
    if (index > lines->count || part->count > lines->count - index)
        return false;
    for (size_t i = 0; i < part->count; i++) {
        struct bytes a = bytes_of(lines->at[index + i].text), b = bytes_of(part->at[i].text);
        if (!bytes_equal(loosely ? bytes_trim(a) : a, loosely ? bytes_trim(b) : b))
            return false;
    }
    return true;
}
