/* builtin_json.c - JSON, spelled as Python's json module spells it, which common/json.c does not promise. */
#include "master/template/builtin.h"

#include "common/json.h"

#include <math.h>

struct writer {
    struct render *r;
    struct buf *out;
    bool sort_keys, ascii, html_safe;
    const struct value *indent; /* a number of spaces, a string, or NULL for one line */
    struct bytes comma, colon;
};

static void write_string(const struct writer *w, struct bytes text)
{
    static const char escaped[] = "\"\\\b\f\n\r\t", letters[] = "\"\\bfnrt";
    buf_add_char(w->out, '"');
    for (size_t offset = 0; offset < text.length && w->out->length <= TEMPLATE_MAX_STRING;) {
        uint32_t c = utf8_next(text, &offset);
        c = c == UTF8_INVALID ? 0xfffd : c;
        const char *escape = c && c < 0x80 ? strchr(escaped, (int)c) : NULL;
        if (escape)
            buf_add(w->out, (char[]){ '\\', letters[escape - escaped] }, 2);
        else if (w->ascii && c > 0xffff)
            buf_printf(w->out, "\\u%04x\\u%04x", 0xd7c0 + (c >> 10), 0xdc00 + (c & 0x3ff));
        else if (c < 0x20 || (w->ascii && c > 0x7e) || (w->html_safe && c < 0x80 && strchr("<>&'", (int)c)))
            buf_printf(w->out, "\\u%04x", c);
        else
            utf8_add(w->out, c);
    }
    buf_add_char(w->out, '"');
}

static bool write_scalar(const struct writer *w, const struct value *value)
{
    if (value->type == VALUE_STRING) {
        write_string(w, value->string);
        return spend(w->r, value->string.length / 2);
    }
    if (value->type == VALUE_NULL || value->type == VALUE_BOOL)
        buf_add_text(w->out, value->type == VALUE_NULL ? "null" : value->boolean ? "true" : "false");
    else if (value->type == VALUE_FLOAT && !isfinite(value->real))
        buf_add_text(w->out, isnan(value->real) ? "NaN" : value->real < 0 ? "-Infinity" : "Infinity");
    else if (is_number(value))
        return print_repr(w->r, value, w->out);
    else
        return defined(w->r, value) && fail(w->r, "JSON has no place for %s here", kind_of(value));
    return true;
}

static void write_break(const struct writer *w, int depth)
{
    if (!w->indent)
        return;
    buf_add_char(w->out, '\n');
    for (int i = 0; i < depth; i++)
        put_repeated(w->out, is_integer(w->indent) ? bytes_of(" ") : w->indent->string,
                     is_integer(w->indent) ? integer_of(w->indent) : 1);
}

static bool write_key(const struct writer *w, const struct value *key)
{
    const char *quote = key->type == VALUE_STRING ? "" : "\"";
    buf_add_text(w->out, quote);
    bool written = write_scalar(w, key);
    buf_add_text(w->out, quote);
    put(w->out, w->colon);
    return written;
}

static bool write_value(const struct writer *w, const struct value *value, int depth)
{
    if (!descend(w->r, depth) || !check_length(w->r, w->out->length))
        return false;
    if (!value_is_container(value))
        return write_scalar(w, value);
    bool map = value->type == VALUE_MAP;
    const struct value *order = NULL;
    if (map && w->sort_keys && value_count(value) > 1 && !(order = key_order(w->r, value)))
        return false;
    buf_add_char(w->out, map ? '{' : '[');
    for (size_t i = 0; i < value_count(value); i++) {
        size_t index = order ? (size_t)value_at(order, i)->integer : i;
        put(w->out, i ? w->comma : bytes_of(""));
        write_break(w, depth + 1);
        if ((map && !write_key(w, value_key_at(value, index))) || !write_value(w, value_at(value, index), depth + 1))
            return false;
    }
    if (value_count(value))
        write_break(w, depth);
    buf_add_char(w->out, map ? '}' : ']');
    return true;
}

static struct value *write_json(struct writer w, const struct value *value, const struct value *separators)
{
    if (w.indent && !is_integer(w.indent) && w.indent->type != VALUE_STRING)
        return fail(w.r, "'indent' must be an integer or a string, not %s", kind_of(w.indent));
    if (separators &&
        (value_count(separators) != 2 || !value_text(value_at(separators, 0)) || !value_text(value_at(separators, 1))))
        return fail(w.r, "'separators' must be two strings");
    AUTO_BUF struct buf out = { 0 };
    w.out = &out;
    w.comma = text_or(value_at(separators, 0), w.indent ? "," : ", ");
    w.colon = text_or(value_at(separators, 1), ": ");
    return write_value(&w, value, 0) ? make_string(w.r, buf_bytes(&out)) : NULL;
}

BUILTIN(filter_json)
{
    return write_json((struct writer){ r, .sort_keys = flag_or(args[1], true), .indent = args[2] }, args[0], NULL);
}

BUILTIN(filter_tojson)
{
    struct writer w = { r, .sort_keys = flag_or(args[2], false), .ascii = flag_or(args[3], true), .html_safe = true,
                        .indent = args[1] };
    return write_json(w, args[0], args[4]);
}

/* The values are new, so they may be written to. */
static void mark_loaded(const struct render *r, struct value *value)
{
    value->pos = r->pos;
    value->secret = r->secret && !value_is_container(value) && value->type != VALUE_NULL;
    for (size_t i = 0; i < value_count(value); i++) {
        mark_loaded(r, value_at(value, i));
        if (value->type == VALUE_MAP)
            mark_loaded(r, value_key_at(value, i));
    }
}

BUILTIN(filter_load_json)
{
    struct value *value;
    const struct value *source = text_to_load(r, args[0]);
    if (!source)
        return NULL;
    if (json_read(r->arena, source->string, "", &value, r->err) < 0) {
        struct text text = text_of(r, source);
        size_t offset = 0;
        for (uint32_t line = 1; line < r->err->line; line++)
            offset = MIN(find_bytes(text.bytes, bytes_of("\n"), offset), text.bytes.length) + 1;
        error_place(r->err, text_pos(&text, offset));
        return fail_here(r);
    }
    mark_loaded(r, value);
    return value;
}

const struct builtin json_filters[] = {
    { "json", filter_json, "v|bV", { "value", "sort_keys", "indent" } },
    { "tojson", filter_tojson, "v|VbbL", { "value", "indent", "sort_keys", "ensure_ascii", "separators" } },
    { "load_json", filter_load_json, "v", { "value" } },
    { 0 },
};
