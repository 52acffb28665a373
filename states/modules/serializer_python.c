/* serializer_python.c - a Python literal, laid out as pprint does it, but that a long string stays in one piece. */
#include "states/modules/serializers.h"

#include "common/utf8.h"

#include <inttypes.h>

#define DEFAULT_WIDTH 80

static const struct arg_spec options[] = {
    { "indent", ARG_INTEGER, STYLE(indent) },
    { "width", ARG_INTEGER, STYLE(width) },
    { "sort_dicts", ARG_MAYBE, STYLE(sort_keys) },
    { 0 },
};

static void add_string(struct buf *out, struct bytes text)
{
    static const char escaped[] = "\\\n\r\t", letters[] = "\\nrt";
    char quote = memchr(text.data, '\'', text.length) && !memchr(text.data, '"', text.length) ? '"' : '\'';
    buf_add_char(out, quote);
    for (size_t offset = 0; offset < text.length;) {
        uint32_t c = utf8_next(text, &offset);
        const char *escape = c && c < 0x80 ? strchr(escaped, (int)c) : NULL;
        if (escape || c == (uint32_t)quote)
            buf_printf(out, "\\%c", escape ? letters[escape - escaped] : quote);
        else if (c < ' ' || (c >= 0x7f && c <= 0xa0))
            buf_printf(out, "\\x%02" PRIx32, c);
        else
            utf8_add(out, c);
    }
    buf_add_char(out, quote);
}

/* On one line. As in Salt, the keys become strings. */
static void add_flat(struct arena *arena, const struct value *value, struct buf *out)
{
    bool map = value->type == VALUE_MAP;
    if (value->type == VALUE_STRING)
        add_string(out, value->string);
    else
        buf_add_text(out, map ? "{" : value->type == VALUE_LIST ? "[" : python_str(arena, value));
    for (size_t i = 0; i < value_count(value); i++) {
        buf_add_text(out, i ? ", " : "");
        if (map)
            add_string(out, bytes_of(python_str(arena, value_key_at(value, i))));
        buf_add_text(out, map ? ": " : "");
        add_flat(arena, value_at(value, i), out);
    }
    buf_add_text(out, map ? "}" : value->type == VALUE_LIST ? "]" : "");
}

/* The characters from start on. */
static int64_t columns_since(const struct buf *out, size_t start)
{
    int64_t columns = 0;
    for (; start < out->length; columns++)
        utf8_next(buf_bytes(out), &start);
    return columns;
}

/* It starts at column, and closing more characters will follow it on its last line. */
static void add_folded(struct arena *arena, const struct value *value, const struct style *style, int column,
                       int closing, struct buf *out)
{
    size_t start = out->length, count = value_count(value);
    add_flat(arena, value, out);
    if (count == 0 ||
        column + columns_since(out, start) + closing <= (style->width.set ? style->width.value : DEFAULT_WIDTH))
        return;
    bool map = value->type == VALUE_MAP;
    int indent = (int)MAX(style->indent.value, 1);
    buf_truncate(out, start);
    for (size_t i = 0; i < count; i++) {
        buf_printf(out, "%s%*s", i ? ",\n" : map ? "{" : "[", i ? column + indent : indent - 1, "");
        start = out->length;
        if (map)
            add_string(out, bytes_of(python_str(arena, value_key_at(value, i))));
        buf_add_text(out, map ? ": " : "");
        add_folded(arena, value_at(value, i), style, column + indent + (int)columns_since(out, start),
                   i + 1 < count ? 1 : closing + 1, out);
    }
    buf_add_char(out, map ? '}' : ']');
}

static int write_python(struct arena *arena, const struct value *data, const struct style *style, struct buf *out,
                        struct error *err)
{
    (void)err;
    add_folded(arena, data, style, 0, 0, out);
    buf_add_char(out, '\n');
    return 0;
}

const struct serializer python_serializer = { "python", options, NULL, write_python, .sorts = true };
