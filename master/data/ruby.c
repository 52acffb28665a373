#include "master/data/ruby.h"

#include "common/utf8.h"

#include <inttypes.h>
#include <math.h>

#define REDACTED "Sensitive [value redacted]"

/* Python's spelling, except that Ruby always writes a point, and turns to exponents one digit sooner. */
static void add_float(double real, struct buf *out)
{
    if (!isfinite(real)) {
        buf_add_text(out, isnan(real) ? "NaN" : real < 0 ? "-Infinity" : "Infinity");
        return;
    }
    AUTO_BUF struct buf text = { 0 };
    buf_add_float(&text, real);
    char *exponent = strchrnul(text.data, 'e');
    if (!*exponent && fabs(real) >= 1e15 && real == floor(real)) {
        const char *digits = text.data + (real < 0), *end = strchr(digits, '.');
        while (end > digits + 2 && end[-1] == '0')
            end--;
        buf_printf(out, "%s%c.%.*se+15", real < 0 ? "-" : "", *digits, (int)(end - digits - 1), digits + 1);
        return;
    }
    buf_printf(out, "%.*s%s%s", (int)(exponent - text.data), text.data, strchr(text.data, '.') ? "" : ".0", exponent);
}

static void add_quoted(struct bytes text, struct buf *out)
{
    static const char specials[] = "\"\\\n\t\r\f\v\b\a\033", letters[] = "\"\\ntrfvbae";
    buf_add_char(out, '"');
    for (size_t at = 0; at < text.length;) {
        size_t start = at;
        uint32_t c = utf8_next(text, &at);
        const char *special = c > 0 && c < 0x80 ? strchr(specials, (int)c) : NULL;
        if (special)
            buf_printf(out, "\\%c", letters[special - specials]);
        else if (c == '#' && at < text.length && text.data[at] && strchr("{$@", text.data[at]))
            buf_add_text(out, "\\#");
        else if (c == UTF8_INVALID)
            buf_printf(out, "\\x%02X", (unsigned char)text.data[start]);
        else if (c < 0x20 || (c >= 0x7f && c < 0xa0 && c != 0x85) || c == 0x2028 || c == 0x2029)
            buf_printf(out, "\\u%04" PRIX32, c);
        else
            utf8_add(out, c);
    }
    buf_add_char(out, '"');
}

static void inspect(const struct value *value, struct buf *out)
{
    if (value->sensitive)
        buf_add_text(out, "#<" REDACTED ">");
    else if (value->type == VALUE_STRING)
        add_quoted(value->string, out);
    else if (value->type == VALUE_NULL)
        buf_add_text(out, "nil");
    else
        ruby_print(value, out);
}

static void add_container(const struct value *container, struct buf *out)
{
    bool map = container->type == VALUE_MAP;
    buf_add_char(out, map ? '{' : '[');
    for (size_t i = 0; i < value_count(container); i++) {
        buf_add_text(out, i ? ", " : "");
        if (map) {
            inspect(value_key_at(container, i), out);
            buf_add_text(out, "=>");
        }
        inspect(value_at(container, i), out);
    }
    buf_add_char(out, map ? '}' : ']');
}

void ruby_print(const struct value *value, struct buf *out)
{
    if (value && value->sensitive)
        buf_add_text(out, REDACTED);
    else if (value_is(value, VALUE_STRING))
        buf_add(out, value->string.data, value->string.length);
    else if (value_is(value, VALUE_BOOL))
        buf_add_text(out, value->boolean ? "true" : "false");
    else if (value_is(value, VALUE_INT))
        buf_printf(out, "%" PRId64, value->integer);
    else if (value_is(value, VALUE_FLOAT))
        add_float(value->real, out);
    else if (value_is_container(value))
        add_container(value, out);
}

struct value *ruby_union(struct arena *arena, const struct value *first, const struct value *second)
{
    AUTO_ARENA struct arena *scratch = arena_new();
    struct value *list = value_list(arena), *seen = value_map(scratch);
    list->pos = first->pos;
    const struct value *lists[] = { first, second };
    for (size_t i = 0; i < COUNT(lists); i++)
        FOR_EACH_ITEM(item, lists[i])
            if (!map_find(seen, item)) {
                map_put(seen, item, item);
                list_add(list, item);
            }
    return list;
}

struct value *ruby_pairs(struct arena *arena, const struct value *map)
{
    struct value *pairs = value_list(arena);
    FOR_EACH_ENTRY(key, item, map) {
        struct value *pair = value_list(arena);
        list_add(pair, key);
        list_add(pair, item);
        list_add(pairs, pair);
    }
    return pairs;
}
