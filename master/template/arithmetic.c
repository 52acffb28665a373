/* arithmetic.c - Python's operators on numbers, strings and lists. An integer past 64 bits is an error. */
#include "master/template/render.h"

#include <math.h>

static void *overflow(struct render *r)
{
    return fail(r, "the result is past the limit of 64 bits for an integer");
}

struct value *truncate_real(struct render *r, double real)
{
    return real >= -0x1p63 && real < 0x1p63 ? make_int(r, (int64_t)real) : overflow(r);
}

static bool power_overflows(int64_t base, int64_t exponent, int64_t *out)
{
    for (*out = 1; exponent > 0; exponent /= 2)
        if ((exponent % 2 && __builtin_mul_overflow(*out, base, out)) ||
            (exponent > 1 && __builtin_mul_overflow(base, base, &base)))
            return true;
    return false;
}

/* Division rounds down, so a remainder has the divisor's sign. */
static bool division_overflows(enum operation operation, int64_t a, int64_t b, int64_t *out)
{
    if (b == -1)
        return __builtin_mul_overflow(a, operation == OP_MODULO ? 0 : -1, out);
    bool adjust = a % b != 0 && (a < 0) != (b < 0);
    *out = operation == OP_MODULO ? a % b + (adjust ? b : 0) : a / b - adjust;
    return false;
}

static struct value *integer_arithmetic(struct render *r, enum operation operation, int64_t a, int64_t b)
{
    int64_t result;
    bool overflowed = operation == OP_ADD        ? __builtin_add_overflow(a, b, &result)
                      : operation == OP_SUBTRACT ? __builtin_sub_overflow(a, b, &result)
                      : operation == OP_MULTIPLY ? __builtin_mul_overflow(a, b, &result)
                      : operation == OP_POWER    ? power_overflows(a, b, &result)
                                                 : division_overflows(operation, a, b, &result);
    return overflowed ? overflow(r) : make_int(r, result);
}

static double real_division(enum operation operation, double a, double b)
{
    double remainder = fmod(a, b), quotient = (a - remainder) / b;
    if (remainder != 0 && (remainder < 0) != (b < 0)) {
        remainder += b;
        quotient -= 1;
    }
    if (operation == OP_MODULO)
        return remainder == 0 ? copysign(0, b) : remainder;
    return quotient == 0 ? copysign(0, a / b) : round(quotient);
}

static struct value *real_arithmetic(struct render *r, enum operation operation, double a, double b)
{
    double result = operation == OP_ADD        ? a + b
                    : operation == OP_SUBTRACT ? a - b
                    : operation == OP_MULTIPLY ? a * b
                    : operation == OP_DIVIDE   ? a / b
                    : operation == OP_POWER    ? pow(a, b)
                                               : real_division(operation, a, b);
    if (operation == OP_POWER && !isfinite(result) && isfinite(a) && isfinite(b))
        return fail(r, "this power is too large, or is no real number");
    return make_float(r, result);
}

static struct value *number_arithmetic(struct render *r, enum operation operation, const struct value *a,
                                       const struct value *b)
{
    if (operation >= OP_DIVIDE && operation <= OP_MODULO && real_of(b) == 0)
        return fail(r, "division by zero");
    if (is_integer(a) && is_integer(b) && operation != OP_DIVIDE && (operation != OP_POWER || integer_of(b) >= 0))
        return integer_arithmetic(r, operation, integer_of(a), integer_of(b));
    if (is_integer(a) && is_integer(b) && operation == OP_DIVIDE && fmax(fabs(real_of(a)), fabs(real_of(b))) >= 0x1p53)
        return make_float(r, (double)((long double)integer_of(a) / (long double)integer_of(b)));
    return real_arithmetic(r, operation, real_of(a), real_of(b));
}

/* times copies of a, then b if there is one. */
static struct value *repeat_and_add(struct render *r, const struct value *a, int64_t times, const struct value *b)
{
    if (a->type == VALUE_STRING) {
        AUTO_BUF struct buf out = { 0 };
        put_repeated(&out, a->string, times);
        put(&out, b ? b->string : bytes_of(""));
        return make_string(r, buf_bytes(&out));
    }
    struct value *list = a->tuple ? make_tuple(r) : make_list(r);
    for (int64_t i = 0; i < times && value_count(a); i++)
        if (!append_all(r, list, a))
            return NULL;
    return !b || append_all(r, list, b) ? list : NULL;
}

/* keys() - others. Python gives a set; these keep their order. */
static struct value *keys_without(struct render *r, const struct series *keys, const struct value *others)
{
    struct value *unwanted = make_map(r), *kept = make_map(r);
    FOR_EACH_ITEM(other, others)
        if (!store(r, unwanted, other, other))
            return NULL;
    FOR_EACH_ENTRY(key, item, keys->items)
        if (!(find_entry(r, unwanted, key) ? spend(r, 1) : store(r, kept, key, item)))
            return NULL;
    return others ? make_series(r, SERIES_KEYS, kept, NULL) : NULL;
}

static bool is_sequence(const struct value *value)
{
    return value->type == VALUE_STRING || value->type == VALUE_LIST;
}

struct value *arithmetic(struct render *r, enum operation operation, struct value *a, struct value *b)
{
    if (!defined(r, a) || !defined(r, b))
        return NULL;
    observe(r, a);
    observe(r, b);
    if (is_number(a) && is_number(b))
        return number_arithmetic(r, operation, a, b);
    if (operation == OP_ADD && is_sequence(a) && a->type == b->type && a->tuple == b->tuple)
        return repeat_and_add(r, a, 1, b);
    if (operation == OP_MULTIPLY && is_sequence(a) && is_integer(b))
        return repeat_and_add(r, a, integer_of(b), NULL);
    if (operation == OP_MULTIPLY && is_integer(a) && is_sequence(b))
        return repeat_and_add(r, b, integer_of(a), NULL);
    if (operation == OP_MODULO && a->type == VALUE_STRING)
        return format_percent(r, a->string, b);
    const struct series *series = object_of(a, &series_type);
    if (operation == OP_SUBTRACT && series && series->kind == SERIES_KEYS)
        return keys_without(r, series, items_of(r, b));
    bool joins_text = operation == OP_ADD && (a->type == VALUE_STRING || b->type == VALUE_STRING);
    return fail(r, "'%s' does not work on %s and %s%s", operation_symbols[operation], kind_of(a), kind_of(b),
                joins_text ? "; '~' joins any two as text" : "");
}

struct value *apply_sign(struct render *r, enum operation operation, struct value *value)
{
    if (!defined(r, value))
        return NULL;
    if (value->type == VALUE_FLOAT)
        return make_float(r, operation == OP_SUBTRACT ? -value->real : value->real);
    if (!is_integer(value))
        return fail(r, "'%s' does not work on %s", operation_symbols[operation], kind_of(value));
    return integer_arithmetic(r, operation, 0, integer_of(value));
}
