/* builtin_number.c - filters that make or work on numbers and booleans. */
#include "master/template/builtin.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <strings.h>

enum { LONGEST_NUMBER = 4300 }; /* as Python has it for integers */

/* Adds text without its blanks and underscores. False unless it is one word with each underscore inside it. */
static bool add_bare(struct bytes text, int (*is_digit)(int), struct buf *out)
{
    text = trim_left(trim_right(text));
    if (text.length > LONGEST_NUMBER)
        return false;
    for (size_t i = 0; i < text.length; i++) {
        int c = (unsigned char)text.data[i];
        bool inside = i > 0 && i + 1 < text.length && is_digit((unsigned char)text.data[i - 1]) &&
                      is_digit((unsigned char)text.data[i + 1]);
        if (!isgraph(c) || (c == '_' && !inside))
            return false;
        if (c != '_')
            buf_add_char(out, (char)tolower(c));
    }
    return text.length;
}

int text_to_integer(struct render *r, struct bytes text, int64_t base, int64_t *out)
{
    AUTO_BUF struct buf bare = { 0 };
    if (!add_bare(text, isalnum, &bare) || base < 0 || base == 1 || base > 36)
        return 0;
    const char *digits = buf_text(&bare);
    bool negative = *digits == '-';
    digits += negative || *digits == '+';
    int prefixed = starts_with(digits, "0x") ? 16 : starts_with(digits, "0o") ? 8 : starts_with(digits, "0b") ? 2 : 0;
    if (prefixed && (base == 0 || base == prefixed)) {
        base = prefixed;
        digits += 2;
    }
    char *end;
    errno = 0;
    uint64_t magnitude = strtoull(digits, &end, base ? (int)base : 10);
    if (!isalnum((unsigned char)*digits) || *end)
        return 0;
    if (errno || magnitude > (uint64_t)INT64_MAX + negative)
        return error_at(r->err, r->pos, "the number is past the limit of 64 bits for an integer");
    *out = (int64_t)(negative ? -magnitude : magnitude);
    return 1;
}

/* Python's float(text). */
static bool text_to_real(struct bytes text, double *out)
{
    AUTO_BUF struct buf bare = { 0 };
    if (!add_bare(text, isdigit, &bare) || strpbrk(buf_text(&bare), "x("))
        return false;
    char *end;
    *out = strtod(buf_text(&bare), &end);
    return !*end;
}

static bool to_real(const struct value *value, double *out)
{
    if (is_number(value))
        *out = real_of(value);
    return is_number(value) || (value->type == VALUE_STRING && text_to_real(value->string, out));
}

BUILTIN(filter_int)
{
    int64_t integer = is_integer(args[0]) ? integer_of(args[0]) : 0;
    int found = args[0]->type == VALUE_STRING ? text_to_integer(r, args[0]->string, integer_or(args[2], 10), &integer)
                                              : is_integer(args[0]);
    if (found != 0)
        return found < 0 ? NULL : make_int(r, integer);
    double real;
    if (to_real(args[0], &real) && !isnan(real))
        return truncate_real(r, real);
    return args[1] ? args[1] : make_int(r, 0);
}

BUILTIN(filter_float)
{
    double real;
    return to_real(args[0], &real) ? make_float(r, real) : args[1] ? args[1] : make_float(r, 0);
}

BUILTIN(filter_abs)
{
    return apply_sign(r, signbit(real_of(args[0])) ? OP_SUBTRACT : OP_ADD, args[0]);
}

/* Half goes to the even side, judged by the exact value. */
static struct value *round_to_even(struct render *r, struct value *number, int digits)
{
    if (digits >= 0 && is_integer(number))
        return make_int(r, integer_of(number));
    if (digits >= 0) {
        AUTO_FREE char *text = xprintf("%.*f", digits, number->real);
        return spend(r, 2 * strlen(text) + 32) ? make_float(r, strtod(text, NULL)) : NULL;
    }
    long double exact = is_integer(number) ? (long double)integer_of(number) : number->real, unit = powl(10, -digits);
    long double rounded = nearbyintl(exact / unit) * unit;
    if (!is_integer(number))
        return make_float(r, (double)rounded);
    return fabsl(rounded) < 0x1p63L ? make_int(r, (int64_t)rounded) : truncate_real(r, (double)rounded);
}

BUILTIN(filter_round)
{
    enum { MOST_DIGITS = 300 };
    const char *method = text_or(args[2], "common").data;
    int digits = (int)MAX(MIN(integer_or(args[1], 0), MOST_DIGITS), -MOST_DIGITS);
    if (streq(method, "common"))
        return round_to_even(r, args[0], digits);
    if (!streq(method, "ceil") && !streq(method, "floor"))
        return fail(r, "round: the method is 'common', 'ceil' or 'floor'");
    double scale = pow(10, digits), scaled = real_of(args[0]) * scale;
    return make_float(r, ((streq(method, "ceil") ? ceil(scaled) : floor(scaled)) + 0.0) / scale);
}

BUILTIN(filter_filesizeformat)
{
    double size, base = flag_or(args[1], false) ? 1024 : 1000;
    if (!to_real(args[0], &size))
        return fail(r, "filesizeformat needs a number");
    AUTO_BUF struct buf out = { 0 };
    int power = 1;
    while (power < 8 && size >= pow(base, power + 1))
        power++;
    if (size < base)
        buf_printf(&out, "%.0f Byte%s", trunc(size) + 0.0, size == 1 ? "" : "s");
    else if (base == 1024)
        buf_printf(&out, "%.1f %ciB", base * size / pow(base, power + 1), "KMGTPEZY"[power - 1]);
    else
        buf_printf(&out, "%.1f %cB", base * size / pow(base, power + 1), "kMGTPEZY"[power - 1]);
    return make_string(r, buf_bytes(&out));
}

/* "1.5G", "512 MiB": always powers of 1024. Salt gives 0 for what it cannot read. */
BUILTIN(filter_human_to_bytes)
{
    static const char units[] = "kmgtpezy";
    const char *text = args[0]->string.data;
    size_t digits = strspn(text, "0123456789.");
    const char *unit = text + digits + strspn(text + digits, " ");
    const char *prefix = *unit ? strchr(units, tolower((unsigned char)*unit)) : NULL, *rest = unit + (prefix != NULL);
    double size;
    if (!text_to_real(slice_of(args[0]->string, 0, digits), &size) ||
        (*rest && strcasecmp(rest, "b") != 0 && (!prefix || strcasecmp(rest, "ib") != 0)))
        return make_int(r, 0);
    return truncate_real(r, ldexp(size, prefix ? 10 * (int)(prefix - units + 1) : 0));
}

BUILTIN(filter_to_num)
{
    int64_t integer;
    double real;
    if (is_number(args[0]))
        return is_integer(args[0]) ? make_int(r, integer_of(args[0])) : truncate_real(r, args[0]->real);
    if (args[0]->type != VALUE_STRING)
        return fail(r, "to_num needs a string or a number, not %s", kind_of(args[0]));
    int found = text_to_integer(r, args[0]->string, 10, &integer);
    if (found != 0)
        return found < 0 ? NULL : make_int(r, integer);
    return text_to_real(args[0]->string, &real) ? make_float(r, real) : args[0];
}

BUILTIN(filter_avg)
{
    double sum = 0;
    if (args[0]->type != VALUE_LIST)
        return to_real(args[0], &sum) ? make_float(r, sum) : fail(r, "avg needs a list, not %s", kind_of(args[0]));
    FOR_EACH_ITEM(item, args[0]) {
        if (!is_number(item))
            return fail(r, "avg needs numbers, not %s", kind_of(item));
        sum += real_of(item);
    }
    return value_count(args[0]) ? make_float(r, sum / (double)value_count(args[0]))
                                : fail(r, "an empty list has no average");
}

BUILTIN(filter_to_bool)
{
    const char *text = value_text(args[0]);
    if (text)
        return make_bool(r, strcasecmp(text, "yes") == 0 || strcasecmp(text, "true") == 0 || streq(text, "1"));
    return make_bool(r, is_integer(args[0]) ? integer_of(args[0]) > 0 : !args[0]->tuple && value_count(args[0]) > 0);
}

const struct builtin number_filters[] = {
    { "int", filter_int, "v|ui", { "value", "default", "base" }, READS_SURFACE },
    { "float", filter_float, "v|u", { "value", "default" }, READS_SURFACE },
    { "abs", filter_abs, "n", { "value" } },
    { "round", filter_round, "n|is", { "value", "precision", "method" } },
    { "filesizeformat", filter_filesizeformat, "v|b", { "value", "binary" } },
    { "human_to_bytes", filter_human_to_bytes, "t", { "size" } },
    { "to_num", filter_to_num, "v", { "text" } },
    { "str_to_num", filter_to_num, "v", { "text" } },
    { "avg", filter_avg, "v", { "lst" } },
    { "to_bool", filter_to_bool, "u", { "val" }, READS_SURFACE },
    { 0 },
};
