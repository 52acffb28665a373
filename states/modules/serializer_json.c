/* serializer_json.c - JSON as Python spells it, and what the other serializers share with it. */
#include "states/modules/serializers.h"

#include "common/json.h"
#include "common/utf8.h"

#include <math.h>

static const struct arg_spec options[] = {
    { "indent", ARG_INTEGER, STYLE(indent) },
    { "sort_keys", ARG_MAYBE, STYLE(sort_keys) },
    { "ensure_ascii", ARG_MAYBE, STYLE(ensure_ascii) },
    { "separators", ARG_TEXT, STYLE(separators), .flags = ARG_LIST },
    { 0 },
};

static int compare_keys(const void *left, const void *right)
{
    const struct value *a = *(const struct value *const *)left, *b = *(const struct value *const *)right;
    return a->type == VALUE_INT ? (a->integer > b->integer) - (a->integer < b->integer)
                                : strcmp(value_text(a), value_text(b));
}

const struct value *style_order(struct arena *arena, const struct style *style, const struct value *value)
{
    size_t count = value_count(value);
    if (value->type != VALUE_MAP || style->sort_keys == MAYBE_NO || count < 2)
        return value;
    const struct value **keys = NEW_ARRAY(arena, const struct value *, count);
    for (size_t i = 0; i < count; i++) {
        keys[i] = value_key_at(value, i);
        if (keys[i]->type != keys[0]->type || (keys[i]->type != VALUE_INT && keys[i]->type != VALUE_STRING))
            return value;
    }
    qsort(keys, count, sizeof(*keys), compare_keys);
    struct value *sorted = value_map(arena);
    for (size_t i = 0; i < count; i++)
        map_put(sorted, keys[i], map_find(value, keys[i]));
    return sorted;
}

void add_quoted(struct buf *out, struct bytes text, bool ascii)
{
    static const char escaped[] = "\"\\\b\f\n\r\t", letters[] = "\"\\bfnrt";
    buf_add_char(out, '"');
    for (size_t offset = 0; offset < text.length;) {
        uint32_t c = utf8_next(text, &offset);
        const char *escape = c && c < 0x80 ? strchr(escaped, (int)c) : NULL;
        if (escape)
            buf_printf(out, "\\%c", letters[escape - escaped]);
        else if (ascii && c > 0xffff)
            buf_printf(out, "\\u%04x\\u%04x", 0xd7c0 + (c >> 10), 0xdc00 + (c & 0x3ff));
        else if (c < 0x20 || c == 0x7f || (ascii && c > 0x7f))
            buf_printf(out, "\\u%04x", c);
        else
            utf8_add(out, c);
    }
    buf_add_char(out, '"');
}

struct writer {
    struct arena *arena;
    const struct style *style;
    struct buf *out;
    const char *comma, *colon;
    int indent;
    bool ascii;
};

static void write_scalar(const struct writer *w, const struct value *value)
{
    if (value->type == VALUE_STRING)
        add_quoted(w->out, value->string, w->ascii);
    else if (value->type != VALUE_FLOAT)
        json_write(value, false, w->out);
    else if (isfinite(value->real))
        buf_add_float(w->out, value->real);
    else
        buf_add_text(w->out, isnan(value->real) ? "NaN" : value->real < 0 ? "-Infinity" : "Infinity");
}

static void write_key(const struct writer *w, const struct value *key)
{
    const char *quote = key->type == VALUE_STRING ? "" : "\"";
    buf_add_text(w->out, quote);
    write_scalar(w, key);
    buf_printf(w->out, "%s%s", quote, w->colon);
}

static void write_value(const struct writer *w, const struct value *value, int depth)
{
    if (value_count(value) == 0) {
        write_scalar(w, value);
        return;
    }
    bool map = value->type == VALUE_MAP;
    value = style_order(w->arena, w->style, value);
    for (size_t i = 0; i < value_count(value); i++) {
        buf_printf(w->out, "%s\n%*s", i > 0 ? w->comma : map ? "{" : "[", (depth + 1) * w->indent, "");
        if (map)
            write_key(w, value_key_at(value, i));
        write_value(w, value_at(value, i), depth + 1);
    }
    buf_printf(w->out, "\n%*s%c", depth * w->indent, "", map ? '}' : ']');
}

static int write_json(struct arena *arena, const struct value *data, const struct style *style, struct buf *out,
                      struct error *err)
{
    if (style->separators && value_count(style->separators) != 2)
        return error_set(err, "'separators' must be two strings");
    struct writer w = {
        arena,
        style,
        out,
        .comma = style->separators ? value_text(value_at(style->separators, 0)) : ",",
        .colon = style->separators ? value_text(value_at(style->separators, 1)) : ": ",
        .indent = style->indent.set ? (int)style->indent.value : 2,
        .ascii = style->ensure_ascii == MAYBE_UNSET ? !style->unicode : style->ensure_ascii == MAYBE_YES,
    };
    write_value(&w, data, 0);
    buf_add_char(out, '\n');
    return 0;
}

const struct serializer json_serializer = { "json", options, write_json, json_read };
