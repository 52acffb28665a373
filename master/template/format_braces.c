/* format_braces.c - str.format. */
#include "master/template/format.h"

#include <ctype.h>

struct braces {
    struct value *items, *keywords;
    size_t next;
    bool numbered; /* a field gave its own index */
};

static bool parse_braces_spec(struct render *r, struct bytes text, struct spec *spec)
{
    struct cursor c = { text };
    *spec = (struct spec){ .precision = -1 };
    size_t first = char_offset(text, 1);
    if (is_one_of(peek(&c, first), "<>^=")) {
        spec->fill = slice_of(text, 0, first);
        c.at = first;
    }
    spec->align = take(&c, "<>^=");
    spec->sign = take(&c, "+- ");
    spec->alternate = take(&c, "#");
    spec->zero = spec->fill.length ? bytes_equal(spec->fill, bytes_of("0")) : take(&c, "0") != 0;
    spec->width = take_number(&c);
    spec->grouping = take(&c, ",_");
    if (isdigit((unsigned char)peek(&c, 1)) && take(&c, "."))
        spec->precision = take_number(&c);
    spec->type = take(&c, "sbcdoxXneEfFgG%");
    return c.at == text.length || fail(r, "format: what follows the colon in a field is no format");
}

static bool put_braces_value(struct render *r, struct buf *out, struct value *value, struct bytes format)
{
    struct spec spec;
    observe(r, value);
    if (format.length == 0)
        return print_text(r, value, out);
    if (!parse_braces_spec(r, format, &spec) || !defined(r, value))
        return false;
    bool plain = !spec.sign && !spec.grouping && !spec.alternate;
    if (value->type == VALUE_STRING && (!spec.type || spec.type == 's') && plain && spec.align != '=') {
        format_text(out, &spec, (char)(spec.align ? spec.align : '<'), value->string);
        return true;
    }
    bool integral = is_integer(value) && (!spec.type || is_one_of(spec.type, "bcdoxXn"));
    if (integral && spec.precision < 0 && (spec.type != 'c' || plain) &&
        (spec.grouping != ',' || !is_one_of(spec.type, "boxX")))
        return format_integer(r, out, &spec, integer_of(value));
    if (!integral && is_number(value) && (!spec.type || is_one_of(spec.type, "eEfFgGn%")))
        return format_real(r, out, &spec, real_of(value));
    return fail(r, "format: the format of a field does not suit %s", kind_of(value));
}

/* An index if it is all digits. */
static struct value *field_key(struct render *r, struct bytes name)
{
    struct cursor c = { name };
    int64_t index = take_number(&c);
    return name.length && c.at == name.length ? make_int(r, index) : make_string(r, name);
}

static struct value *field_value(struct render *r, struct braces *b, struct cursor *c)
{
    struct bytes name = take_until(c, ".[!:}");
    struct value *key = name.length ? field_key(r, name) : make_int(r, (int64_t)b->next++);
    if (!key)
        return NULL;
    b->numbered |= name.length && key->type == VALUE_INT;
    if (b->numbered && b->next)
        return fail(r, "format: either number all fields or none");
    struct value *value =
        key->type == VALUE_INT ? value_at(b->items, (size_t)key->integer) : map_find(b->keywords, key);
    if (!value)
        return fail(r, "format: there is no value for field %s", quoted(r, key));
    for (char step; value && (step = take(c, ".["));) {
        if (!(key = step == '.' ? make_string(r, take_until(c, ".[!:}")) : field_key(r, take_until(c, "]"))))
            return NULL;
        value = step == '.' ? get_attribute(r, value, key) : get_item(r, value, key);
        take(c, step == '[' ? "]" : "");
    }
    return value;
}

/* After the opening brace. Its format may hold fields, but theirs may not. */
static bool put_braces_field(struct render *r, struct buf *out, struct braces *b, struct cursor *c, bool outermost)
{
    struct value *value = field_value(r, b, c);
    if (value && peek(c, 0) == '!' && is_one_of(peek(c, 1), "sra")) {
        value = format_conversion(r, value, peek(c, 1));
        c->at += 2;
    }
    if (!value)
        return false;
    AUTO_BUF struct buf format = { 0 };
    if (take(c, ":"))
        for (put(&format, take_until(c, "{}")); outermost && take(c, "{"); put(&format, take_until(c, "{}")))
            if (!put_braces_field(r, &format, b, c, false))
                return false;
    if (!take(c, "}"))
        return fail(r, "format: a field lacks its }; write {{ for a brace");
    return put_braces_value(r, out, value, buf_bytes(&format)) && spend(r, STEPS_PER_FIELD + format.length) &&
           check_length(r, out->length);
}

struct value *format_braces(struct render *r, struct bytes format, struct value *items, struct value *keywords)
{
    struct braces b = { items, keywords };
    struct cursor c = { format };
    AUTO_BUF struct buf out = { 0 };
    char brace;
    for (put(&out, take_until(&c, "{}")); (brace = take(&c, "{}")); put(&out, take_until(&c, "{}"))) {
        if (take(&c, brace == '{' ? "{" : "}"))
            put(&out, BYTES(brace));
        else if (brace == '}')
            return fail(r, "format: a } closes no field; write }} for a brace");
        else if (!put_braces_field(r, &out, &b, &c, true))
            return NULL;
    }
    return make_string(r, buf_bytes(&out));
}
