#include "states/texts.h"

#include <ctype.h>

bool has_jinja(const char *text)
{
    return strstr(text, "{{") || strstr(text, "{%") || strstr(text, "{#");
}

struct bytes bytes_trim_end(struct bytes text)
{
    while (text.length > 0 && isspace((unsigned char)text.data[text.length - 1]))
        text.length--;
    return text;
}

struct bytes bytes_trim(struct bytes text)
{
    while (text.length > 0 && isspace((unsigned char)*text.data))
        text = (struct bytes){ text.data + 1, text.length - 1 };
    return bytes_trim_end(text);
}

const char *text_trim(struct arena *arena, const char *text)
{
    struct bytes trimmed = bytes_trim(bytes_of(text));
    return arena_copy(arena, trimmed.data, trimmed.length);
}

const char *text_squeeze(struct arena *arena, const char *text)
{
    AUTO_BUF struct buf out = { 0 };
    const struct value *words = text_words(arena, text);
    FOR_EACH_ITEM(word, words)
        buf_printf(&out, "%s%s", out.length > 0 ? " " : "", value_text(word));
    return arena_strdup(arena, buf_text(&out));
}

const char *text_lower(struct arena *arena, const char *text)
{
    char *lower = arena_strdup(arena, text);
    for (char *c = lower; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    return lower;
}

void text_split(struct arena *arena, const char *text, const char *separators, struct value *list)
{
    while (*(text += strspn(text, separators))) {
        size_t length = strcspn(text, separators);
        list_add(list, value_bytes(arena, (struct bytes){ text, length }));
        text += length;
    }
}

struct value *text_words(struct arena *arena, const char *text)
{
    struct value *words = value_list(arena);
    text_split(arena, text, WHITESPACE, words);
    return words;
}

bool text_take_shell_word(const char **text, const char *separators, struct buf *word)
{
    char quote = '\0';
    const char *c = *text;
    for (; *c && (quote || !strchr(separators, *c)); c++) {
        if (*c == '\\' && c[1] && (!quote || (quote == '"' && strchr("\"\\", c[1]))))
            buf_add_char(word, *++c);
        else if (*c == quote)
            quote = '\0';
        else if (!quote && (*c == '"' || *c == '\''))
            quote = *c;
        else
            buf_add_char(word, *c);
    }
    *text = c;
    return !quote;
}

struct bytes line_take(struct bytes *text)
{
    const char *newline = memchr(text->data, '\n', text->length);
    struct bytes line = { text->data, newline ? (size_t)(newline - text->data) + 1 : text->length };
    *text = (struct bytes){ text->data + line.length, text->length - line.length };
    return line;
}

const char *line_ending(struct bytes text)
{
    struct bytes line = line_take(&text);
    return line.length >= 2 && memcmp(line.data + line.length - 2, "\r\n", 2) == 0 ? "\r\n" : "\n";
}
