/* format.c - the % operator and str.format. Messages quote nothing of the format, which may be secret. */
#include "master/template/builtin.h"

#include <ctype.h>
#include <math.h>

enum { MOST_DECIMALS = 1000, STEPS_PER_FIELD = 16 };

struct spec {
    struct bytes fill;
    char align, sign, grouping, type; /* 0 if not given */
    bool alternate, zero;
    int64_t width, precision, least_digits; /* precision is -1 if not given */
};

struct cursor {
    struct bytes text;
    size_t at;
};

static char peek(const struct cursor *c, size_t ahead)
{
    return (char)(c->at + ahead < c->text.length ? c->text.data[c->at + ahead] : 0);
}

static bool is_one_of(char c, const char *set)
{
    return c && strchr(set, c);
}

/* The next byte, if it is one of set. */
static char take(struct cursor *c, const char *set)
{
    char next = peek(c, 0);
    return (char)(is_one_of(next, set) ? (c->at++, next) : 0);
}

static struct bytes take_until(struct cursor *c, const char *set)
{
    size_t start = c->at;
    while (c->at < c->text.length && !is_one_of(peek(c, 0), set))
        c->at++;
    return slice_of(c->text, start, c->at);
}

/* Anything past the longest string is as bad as any larger number. */
static int64_t take_number(struct cursor *c)
{
    int64_t number = 0;
    for (char digit; (digit = take(c, "0123456789"));)
        number = MIN(number * 10 + (digit - '0'), 2 * (int64_t)TEMPLATE_MAX_STRING);
    return number;
}

static void put_padded(struct buf *out, const struct spec *spec, char align, struct bytes prefix, struct bytes body)
{
    int64_t room = spec->width - (int64_t)(prefix.length + char_count(body));
    struct bytes fill = spec->fill.length ? spec->fill : bytes_of(spec->zero ? "0" : " ");
    int64_t before = align == '>' ? room : align == '^' ? room / 2 : 0, inside = align == '=' ? room : 0;
    put_repeated(out, fill, before);
    put(out, prefix);
    put_repeated(out, fill, inside);
    put(out, body);
    put_repeated(out, fill, room - before - inside);
}

static void put_text(struct buf *out, const struct spec *spec, char align, struct bytes text)
{
    if (spec->precision >= 0)
        text.length = char_offset(text, (size_t)spec->precision);
    put_padded(out, spec, align, bytes_of(""), text);
}

/* Separates the groups in the first `whole` digits. Zeros that pad to the width are grouped too. */
static void put_number(struct buf *out, const struct spec *spec, bool negative, struct bytes digits, size_t whole)
{
    AUTO_BUF struct buf prefix = { 0 }, body = { 0 };
    bool based = is_one_of(spec->type, "boxX");
    char align = (char)(spec->align ? spec->align : spec->zero ? '=' : '>');
    if (negative || is_one_of(spec->sign, "+ "))
        buf_add_char(&prefix, (char)(negative ? '-' : spec->sign));
    if (based && spec->alternate)
        buf_add(&prefix, (char[]){ '0', spec->type }, 2);
    size_t group = !spec->grouping ? SIZE_MAX : based ? 4 : 3, count = MAX(whole, (size_t)spec->least_digits);
    size_t rest = prefix.length + digits.length - whole;
    while (whole && spec->grouping && spec->zero && align == '=' &&
           (int64_t)(count + (count - 1) / group + rest) < spec->width)
        count++;
    for (size_t left = count; left > 0; left--) {
        buf_add_char(&body, (char)(left > whole ? '0' : digits.data[whole - left]));
        if (left > 1 && (left - 1) % group == 0)
            buf_add_char(&body, spec->grouping);
    }
    put(&body, slice_of(digits, whole, digits.length));
    put_padded(out, spec, align, buf_bytes(&prefix), buf_bytes(&body));
}

static bool put_integer(struct render *r, struct buf *out, const struct spec *spec, int64_t integer)
{
    if (spec->type == 'c') {
        AUTO_BUF struct buf character = { 0 };
        if (integer < 0 || integer > 0x10ffff)
            return fail(r, "format: there is no character with that number");
        utf8_add(&character, (uint32_t)integer);
        put_padded(out, spec, (char)(spec->align ? spec->align : '>'), bytes_of(""), buf_bytes(&character));
        return true;
    }
    unsigned base = spec->type == 'b' ? 2 : spec->type == 'o' ? 8 : is_one_of(spec->type, "xX") ? 16 : 10;
    char digits[64];
    size_t start = sizeof digits;
    uint64_t magnitude = integer < 0 ? -(uint64_t)integer : (uint64_t)integer;
    do
        digits[--start] = (spec->type == 'X' ? "0123456789ABCDEF" : "0123456789abcdef")[magnitude % base];
    while (magnitude /= base);
    put_number(out, spec, integer < 0, slice_of(BYTES(digits), start, sizeof digits), sizeof digits - start);
    return true;
}

/* A precision without a type is like g, but keeps a digit after the point. */
static void add_general(struct buf *out, double real, int precision)
{
    buf_printf(out, "%.*g", precision, real);
    if (strpbrk(buf_text(out), ".en"))
        return;
    if ((int)out->length < MAX(precision, 1)) {
        buf_add_text(out, ".0");
        return;
    }
    AUTO_FREE char *digits = xstrdup(buf_text(out));
    int exponent = (int)out->length - 1, last = exponent;
    while (last > 0 && digits[last] == '0')
        last--;
    buf_truncate(out, 1);
    buf_printf(out, "%s%.*se+%02d", last ? "." : "", last, digits + 1, exponent);
}

static bool put_real(struct render *r, struct buf *out, const struct spec *spec, double real)
{
    if (spec->precision > MOST_DECIMALS)
        return fail(r, "format: the precision is past the limit of %d", MOST_DECIMALS);
    AUTO_BUF struct buf digits = { 0 };
    int precision = spec->precision < 0 ? 6 : (int)spec->precision, type = tolower(spec->type);
    double size = fabs(real) * (type == '%' ? 100 : 1);
    if (!type && spec->precision < 0)
        buf_add_float(&digits, size);
    else if (!type && !spec->alternate)
        add_general(&digits, size, precision);
    else if (type == 'e')
        buf_printf(&digits, spec->alternate ? "%#.*e" : "%.*e", precision, size);
    else if (type == 'f' || type == '%')
        buf_printf(&digits, spec->alternate ? "%#.*f%s" : "%.*f%s", precision, size, type == '%' ? "%" : "");
    else
        buf_printf(&digits, spec->alternate ? "%#.*g" : "%.*g", precision, size);
    for (size_t i = 0; isupper(spec->type) && i < digits.length; i++)
        digits.data[i] = (char)toupper(digits.data[i]);
    put_number(out, spec, signbit(real) && !isnan(real), buf_bytes(&digits), strspn(buf_text(&digits), "0123456789"));
    return spend(r, 4 * STEPS_PER_FIELD + digits.length);
}

/* !s, !r and !a, or %s, %r and %a. */
static struct value *converted(struct render *r, struct value *value, char conversion)
{
    if (conversion == 's')
        return to_text(r, value);
    AUTO_BUF struct buf text = { 0 }, ascii = { 0 };
    if (!print_repr(r, value, &text))
        return NULL;
    for (size_t offset = 0; conversion == 'a' && offset < text.length && ascii.length <= TEMPLATE_MAX_STRING;) {
        uint32_t c = utf8_next(buf_bytes(&text), &offset);
        buf_printf(&ascii, c < 0x80 ? "%c" : c < 0x100 ? "\\x%02x" : c < 0x10000 ? "\\u%04x" : "\\U%08x", c);
    }
    return spend(r, 4 * ascii.length) ? make_string(r, buf_bytes(conversion == 'a' ? &ascii : &text)) : NULL;
}

struct percent {
    struct cursor format;
    struct value *values;
    size_t used;
};

static size_t value_total(const struct percent *p)
{
    return p->values->tuple ? value_count(p->values) : 1;
}

static struct value *next_value(struct render *r, struct percent *p)
{
    if (p->used >= value_total(p))
        return fail(r, "the format has more fields than there are values");
    p->used++;
    return p->values->tuple ? value_at(p->values, p->used - 1) : p->values;
}

static bool take_size(struct render *r, struct percent *p, int64_t *out)
{
    if (!take(&p->format, "*")) {
        *out = take_number(&p->format);
        return true;
    }
    const struct value *size = next_value(r, p);
    observe(r, size);
    if (!is_integer(size))
        return size && fail(r, "a * in a format needs an integer");
    *out = MAX(MIN(integer_of(size), 2 * (int64_t)TEMPLATE_MAX_STRING), -2 * (int64_t)TEMPLATE_MAX_STRING);
    return true;
}

static bool parse_percent_spec(struct render *r, struct percent *p, struct spec *spec)
{
    *spec = (struct spec){ .precision = -1 };
    for (char flag; (flag = take(&p->format, "-+ #0"));) {
        spec->alternate |= flag == '#';
        spec->zero |= flag == '0';
        if (flag == '-')
            spec->align = '<';
        else if (flag == '+' || (flag == ' ' && !spec->sign))
            spec->sign = flag;
    }
    if (!take_size(r, p, &spec->width) || (take(&p->format, ".") && !take_size(r, p, &spec->precision)))
        return false;
    if (spec->width < 0)
        spec->align = '<';
    spec->width = llabs(spec->width);
    take(&p->format, "hlL");
    spec->type = take(&p->format, "sracdiuoxXeEfFgG");
    spec->zero &= !spec->align && !is_one_of(spec->type, "srac");
    return spec->type || fail(r, "the format has a %% that starts no field; write %%%% for a percent sign");
}

static bool put_percent_value(struct render *r, struct buf *out, struct spec *spec, struct value *value)
{
    if (is_one_of(spec->type, "sra") ||
        (spec->type == 'c' && value->type == VALUE_STRING && char_count(value->string) == 1)) {
        value = converted(r, value, (char)(spec->type == 'c' ? 's' : spec->type));
        if (value)
            put_text(out, spec, (char)(spec->align ? '<' : '>'), value->string);
        return value;
    }
    if (value->type == VALUE_FLOAT && is_one_of(spec->type, "diu") && !(value = truncate_real(r, value->real)))
        return false;
    bool real = is_one_of(spec->type, "eEfFgG");
    if (real ? !is_number(value) : !is_integer(value))
        return defined(r, value) &&
               fail(r, "the format needs %s, not %s", real ? "a number" : "an integer", kind_of(value));
    if (real)
        return put_real(r, out, spec, real_of(value));
    spec->least_digits = MAX(spec->precision, 0);
    return put_integer(r, out, spec, integer_of(value));
}

/* After "%(". */
static struct value *named_value(struct render *r, struct percent *p)
{
    const struct value *key = make_string(r, take_until(&p->format, ")"));
    if (!key)
        return NULL;
    if (!take(&p->format, ")") || p->values->type != VALUE_MAP)
        return fail(r, "a %%(name) in a format needs its closing parenthesis, and a map of values");
    p->used = 1;
    struct value *value = map_find(p->values, key);
    return value ? value : fail(r, "the format names %s, which the map lacks", quoted(r, key));
}

static bool put_percent_field(struct render *r, struct buf *out, struct percent *p)
{
    if (take(&p->format, "%")) {
        put(out, bytes_of("%"));
        return true;
    }
    struct value *value = NULL;
    struct spec spec;
    if ((take(&p->format, "(") && !(value = named_value(r, p))) || !parse_percent_spec(r, p, &spec) ||
        (!value && !(value = next_value(r, p))))
        return false;
    observe(r, value);
    return put_percent_value(r, out, &spec, value) && spend(r, STEPS_PER_FIELD) && check_length(r, out->length);
}

struct value *format_percent(struct render *r, struct bytes format, struct value *values)
{
    struct percent p = { { format }, values };
    AUTO_BUF struct buf out = { 0 };
    for (put(&out, take_until(&p.format, "%")); take(&p.format, "%"); put(&out, take_until(&p.format, "%")))
        if (!put_percent_field(r, &out, &p))
            return NULL;
    if (p.used < value_total(&p) && (values->tuple || !value_is_container(values)))
        return fail(r, "the format has fewer fields than there are values");
    return make_string(r, buf_bytes(&out));
}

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
        put_text(out, &spec, (char)(spec.align ? spec.align : '<'), value->string);
        return true;
    }
    bool integral = is_integer(value) && (!spec.type || is_one_of(spec.type, "bcdoxXn"));
    if (integral && spec.precision < 0 && (spec.type != 'c' || plain) &&
        (spec.grouping != ',' || !is_one_of(spec.type, "boxX")))
        return put_integer(r, out, &spec, integer_of(value));
    if (!integral && is_number(value) && (!spec.type || is_one_of(spec.type, "eEfFgGn%")))
        return put_real(r, out, &spec, real_of(value));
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
        value = converted(r, value, peek(c, 1));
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
