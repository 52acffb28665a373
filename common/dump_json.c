#include "common/dump.h"

#include "common/utf8.h"

#include <inttypes.h>
#include <math.h>

void json_dump_string(const struct json_style *style, struct bytes text, struct buf *out)
{
    static const char escaped[] = "\"\\\b\f\n\r\t", letters[] = "\"\\bfnrt";
    buf_add_char(out, '"');
    for (size_t offset = 0; offset < text.length;) {
        uint32_t c = utf8_next(text, &offset);
        c = c == UTF8_INVALID ? 0xfffd : c;
        const char *escape = c && c < 0x80 ? strchr(escaped, (int)c) : NULL;
        if (escape)
            buf_add(out, (char[]){ '\\', letters[escape - escaped] }, 2);
        else if (style->ascii && c > 0xffff)
            buf_printf(out, "\\u%04x\\u%04x", 0xd7c0 + (c >> 10), 0xdc00 + (c & 0x3ff));
        else if (c < 0x20 || (style->ascii && c > 0x7e) || (style->html_safe && c < 0x80 && strchr("<>&'", (int)c)))
            buf_printf(out, "\\u%04x", c);
        else
            utf8_add(out, c);
    }
    buf_add_char(out, '"');
}

static void dump_scalar(const struct json_style *style, const struct value *value, struct buf *out)
{
    if (value->type == VALUE_STRING)
        json_dump_string(style, value->string, out);
    else if (value->type == VALUE_INT)
        buf_printf(out, "%" PRId64, value->integer);
    else if (value->type != VALUE_FLOAT)
        buf_add_text(out, value->type != VALUE_BOOL ? "null" : value->boolean ? "true" : "false");
    else if (isfinite(value->real))
        buf_add_float(out, value->real);
    else
        buf_add_text(out, isnan(value->real) ? "NaN" : value->real < 0 ? "-Infinity" : "Infinity");
}

static void start_line(const struct json_style *style, int depth, struct buf *out)
{
    if (!style->indent)
        return;
    buf_add_char(out, '\n');
    for (int i = 0; i < depth; i++)
        buf_add(out, style->indent->data, style->indent->length);
}

static bool dump_value(const struct json_style *style, const struct value *value, int depth, struct buf *out);

static bool dump_key(const struct json_style *style, const struct value *key, int depth, struct buf *out)
{
    const char *quote = key->type == VALUE_STRING ? "" : "\"";
    buf_add_text(out, quote);
    bool written = dump_value(style, key, depth, out);
    buf_add_text(out, quote);
    buf_add(out, style->colon.data, style->colon.length);
    return written;
}

static bool dump_value(const struct json_style *style, const struct value *value, int depth, struct buf *out)
{
    struct dump_node node = { 0 };
    if (style->visit && !style->visit(style->context, value, depth, &node))
        return false;
    if (!value_is_container(value)) {
        dump_scalar(style, value, out);
        return true;
    }
    bool map = value->type == VALUE_MAP;
    buf_add_char(out, map ? '{' : '[');
    for (size_t i = 0; i < value_count(value); i++) {
        buf_add(out, style->comma.data, i ? style->comma.length : 0);
        start_line(style, depth + 1, out);
        if ((map && !dump_key(style, value_key_at(value, dump_index(&node, i)), depth + 1, out)) ||
            !dump_value(style, value_at(value, dump_index(&node, i)), depth + 1, out))
            return false;
    }
    if (value_count(value))
        start_line(style, depth, out);
    buf_add_char(out, map ? '}' : ']');
    return true;
}

bool json_dump(const struct json_style *style, const struct value *value, struct buf *out)
{
    return dump_value(style, value, 0, out);
}
