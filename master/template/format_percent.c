/* format_percent.c - the % operator of strings. */
#include "master/template/format.h"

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
        value = format_conversion(r, value, (char)(spec->type == 'c' ? 's' : spec->type));
        if (value)
            format_text(out, spec, (char)(spec->align ? '<' : '>'), value->string);
        return value;
    }
    if (value->type == VALUE_FLOAT && is_one_of(spec->type, "diu") && !(value = truncate_real(r, value->real)))
        return false;
    bool real = is_one_of(spec->type, "eEfFgG");
    if (real ? !is_number(value) : !is_integer(value))
        return defined(r, value) &&
               fail(r, "the format needs %s, not %s", real ? "a number" : "an integer", kind_of(value));
    if (real)
        return format_real(r, out, spec, real_of(value));
    spec->least_digits = MAX(spec->precision, 0);
    return format_integer(r, out, spec, integer_of(value));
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
