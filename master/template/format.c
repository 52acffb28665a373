#include "master/template/format.h"

#include <ctype.h>
#include <math.h>

enum { MOST_DECIMALS = 1000 };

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

void format_text(struct buf *out, const struct spec *spec, char align, struct bytes text)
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

bool format_integer(struct render *r, struct buf *out, const struct spec *spec, int64_t integer)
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

bool format_real(struct render *r, struct buf *out, const struct spec *spec, double real)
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

struct value *format_conversion(struct render *r, struct value *value, char conversion)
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
