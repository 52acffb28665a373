/* print.c - Python's str() and repr(). It allocates nothing from the arena, so it also works outside a render. */
#include "master/template/render.h"

static void print_integer(int64_t integer, struct buf *out)
{
    char digits[20], *start = digits + sizeof digits;
    uint64_t magnitude = integer < 0 ? -(uint64_t)integer : (uint64_t)integer;
    do
        *--start = (char)('0' + magnitude % 10);
    while (magnitude /= 10);
    if (integer < 0)
        *--start = '-';
    buf_add(out, start, (size_t)(digits + sizeof digits - start));
}

static void print_quoted(struct bytes text, struct buf *out)
{
    char quote = memchr(text.data, '\'', text.length) && !memchr(text.data, '"', text.length) ? '"' : '\'';
    buf_add_char(out, quote);
    for (size_t offset = 0; offset < text.length && out->length <= TEMPLATE_MAX_STRING;) {
        size_t start = offset;
        uint32_t c = utf8_next(text, &offset);
        if (c == (uint32_t)quote || c == '\\')
            buf_add_char(out, '\\');
        if (is_printable(c))
            buf_add(out, text.data + start, offset - start);
        else if (c == '\n' || c == '\r' || c == '\t')
            buf_add_text(out, c == '\n' ? "\\n" : c == '\r' ? "\\r" : "\\t");
        else if (c == UTF8_INVALID)
            buf_printf(out, "\\x%02x", (uint8_t)text.data[start]);
        else
            buf_printf(out, c < 0x100 ? "\\x%02x" : c < 0x10000 ? "\\u%04x" : "\\U%08x", c);
    }
    buf_add_char(out, quote);
}

static bool print_below(struct render *r, const struct value *value, struct buf *out, int depth);

static bool print_container(struct render *r, const struct value *value, struct buf *out, int depth)
{
    const char *brackets = value->type == VALUE_MAP ? "{}" : value->tuple ? "()" : "[]";
    buf_add_char(out, brackets[0]);
    for (size_t i = 0; i < value_count(value); i++) {
        buf_add_text(out, i ? ", " : "");
        if (value->type == VALUE_MAP) {
            if (!print_below(r, value_key_at(value, i), out, depth + 1))
                return false;
            buf_add_text(out, ": ");
        }
        /* Salt prints the items of an outermost map with str(), which fails on what is undefined. */
        if (value->type == VALUE_MAP && depth == 0 && !defined(r, value_at(value, i)))
            return false;
        if (!print_below(r, value_at(value, i), out, depth + 1))
            return false;
    }
    buf_add_text(out, value->tuple && value_count(value) == 1 ? "," : "");
    buf_add_char(out, brackets[1]);
    return true;
}

static bool print_view(struct render *r, const struct series *view, struct buf *out, int depth)
{
    bool keys = view->kind != SERIES_VALUES, values = view->kind != SERIES_KEYS, pairs = keys && values;
    buf_printf(out, "dict_%s([", pairs ? "items" : keys ? "keys" : "values");
    for (size_t i = 0; i < value_count(view->items); i++) {
        buf_printf(out, "%s%s", i ? ", " : "", pairs ? "(" : "");
        if (keys && !print_below(r, value_key_at(view->items, i), out, depth + 1))
            return false;
        buf_add_text(out, pairs ? ", " : "");
        if (values && !print_below(r, value_at(view->items, i), out, depth + 1))
            return false;
        buf_add_text(out, pairs ? ")" : "");
    }
    buf_add_text(out, "])");
    return true;
}

/* Python would print an address for most objects, which is never what was meant. */
static bool print_object(struct render *r, const struct value *value, struct buf *out, int depth)
{
    if (depth > 0 && is_undefined(value)) {
        buf_add_text(out, "Undefined");
        return true;
    }
    const struct series *series = object_of(value, &series_type);
    const struct value *attributes = object_of(value, &namespace_type);
    if (series && series->kind == SERIES_RANGE) {
        buf_add_text(out, "range");
        return print_below(r, series->bounds, out, depth);
    }
    if (series && series->kind != SERIES_GENERATOR)
        return print_view(r, series, out, depth);
    if (!attributes)
        return defined(r, value) && fail(r, "cannot print %s", kind_of(value));
    buf_add_text(out, "<Namespace ");
    bool printed = print_below(r, attributes, out, depth + 1);
    buf_add_char(out, '>');
    return printed;
}

static bool print_below(struct render *r, const struct value *value, struct buf *out, int depth)
{
    enum { STEPS_PER_FLOAT = 50 };
    if (!descend(r, depth) || !check_length(r, out->length))
        return false;
    observe(r, value);
    switch (value->type) {
    case VALUE_NULL:
        buf_add_text(out, "None");
        return true;
    case VALUE_BOOL:
        buf_add_text(out, value->boolean ? "True" : "False");
        return true;
    case VALUE_INT:
        print_integer(value->integer, out);
        return true;
    case VALUE_FLOAT:
        buf_add_float(out, value->real);
        return spend(r, STEPS_PER_FLOAT);
    case VALUE_STRING:
        print_quoted(value->string, out);
        return spend(r, value->string.length / 2);
    case VALUE_OBJECT:
        return print_object(r, value, out, depth);
    default:
        return print_container(r, value, out, depth);
    }
}

bool print_repr(struct render *r, const struct value *value, struct buf *out)
{
    return print_below(r, value, out, 0) && check_length(r, out->length);
}

static struct value *own_text(const struct value *value)
{
    if (value->type == VALUE_OBJECT && value->object.type->text)
        return value->object.type->text(value->object.self);
    return value->type == VALUE_STRING ? (struct value *)value : NULL;
}

bool print_text(struct render *r, const struct value *value, struct buf *out)
{
    const struct value *text = own_text(value);
    if (!text)
        return is_nothing(value) || print_repr(r, value, out);
    observe(r, text);
    put(out, text->string);
    return check_length(r, out->length) && spend(r, 1 + text->string.length / 64);
}

struct value *to_text(struct render *r, struct value *value)
{
    struct value *text = value ? own_text(value) : NULL;
    observe(r, text);
    if (text || !value)
        return text;
    AUTO_BUF struct buf out = { 0 };
    return print_text(r, value, &out) ? make_string(r, buf_bytes(&out)) : NULL;
}

int template_print(const struct value *value, struct buf *out, struct error *err)
{
    struct render printer = { .err = err, .pos = value->pos, .limits = TEMPLATE_USUAL_LIMITS };
    return print_text(&printer, value, out) ? 0 : -1;
}
