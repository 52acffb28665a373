#include "common/yaml_scalar.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <math.h>
#include <strings.h>

#define DIGITS "0123456789"

static const struct word {
    const char *spellings[3]; /* Python takes these, Ruby any mix of case */
    struct value value;
} words[] = {
    { { "", "~", "~" }, { .type = VALUE_NULL } },
    { { "null", "Null", "NULL" }, { .type = VALUE_NULL } },
    { { "true", "True", "TRUE" }, { .type = VALUE_BOOL, .boolean = true } },
    { { "yes", "Yes", "YES" }, { .type = VALUE_BOOL, .boolean = true } },
    { { "on", "On", "ON" }, { .type = VALUE_BOOL, .boolean = true } },
    { { "false", "False", "FALSE" }, { .type = VALUE_BOOL } },
    { { "no", "No", "NO" }, { .type = VALUE_BOOL } },
    { { "off", "Off", "OFF" }, { .type = VALUE_BOOL } },
    { { ".inf", ".Inf", ".INF" }, { .type = VALUE_FLOAT, .real = INFINITY } },
    { { "+.inf", "+.Inf", "+.INF" }, { .type = VALUE_FLOAT, .real = INFINITY } },
    { { "-.inf", "-.Inf", "-.INF" }, { .type = VALUE_FLOAT, .real = -INFINITY } },
    { { ".nan", ".NaN", ".NAN" }, { .type = VALUE_FLOAT, .real = NAN } },
};

enum { LONGEST_WORD = 5 };

static struct value *resolve_word(struct arena *arena, const char *text, enum yaml_dialect dialect)
{
    int (*compare)(const char *, const char *) = dialect == YAML_HIERA ? strcasecmp : strcmp;
    for (size_t i = 0; i < COUNT(words); i++)
        for (size_t j = 0; j < COUNT(words[i].spellings); j++)
            if (compare(text, words[i].spellings[j]) == 0)
                return value_copy(arena, &words[i].value);
    return NULL;
}

static const char *skip(const char *text, const char *set)
{
    return text + strspn(text, set);
}

static const char *skip_sign(const char *text)
{
    return text + (*text == '-' || *text == '+');
}

static bool made_of(const char *text, const char *set)
{
    return *text && !*skip(text, set);
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* Whether text is empty or an exponent, whose sign YAML 1.1 demands. */
static bool ends_float(const char *text)
{
    return !*text || (tolower(*text) == 'e' && skip_sign(text + 1) != text + 1 && made_of(text + 2, DIGITS));
}

static const char *without_separators(struct buf *out, const char *text)
{
    for (; *text; text++)
        if (*text != '_' && *text != ',')
            buf_add_char(out, *text);
    return buf_text(out);
}

static struct value *foreign(struct arena *arena, const char *text)
{
    struct value *value = value_string(arena, text);
    value->foreign = true;
    return value;
}

static struct value *make_float(struct arena *arena, const char *text)
{
    AUTO_BUF struct buf clean = { 0 };
    return value_float(arena, strtod(without_separators(&clean, text), NULL));
}

/* digits is the part of text after its sign and prefix. */
static struct value *make_int(struct arena *arena, const char *text, const char *digits, int base)
{
    AUTO_BUF struct buf clean = { 0 };
    buf_add_char(&clean, *text == '-' ? '-' : '+');
    errno = 0;
    long long integer = strtoll(without_separators(&clean, digits), NULL, base);
    return errno == ERANGE ? foreign(arena, text) : value_int(arena, integer);
}

/* 0b101 and 0x1f. */
static struct value *prefixed_int(struct arena *arena, const char *text, bool commas)
{
    const char *body = skip_sign(text);
    if (!commas && strchr(body, ','))
        return NULL;
    if (starts_with(body, "0b") && made_of(body + 2, "01_,"))
        return make_int(arena, text, body + 2, 2);
    if (starts_with(body, "0x") && made_of(body + 2, DIGITS "abcdefABCDEF_,"))
        return make_int(arena, text, body + 2, 16);
    return NULL;
}

/* Counts the ":59" parts after the first number of text. Gives 0 unless only a fraction follows them. */
static size_t base60_parts(const char *text)
{
    const char *at = skip_sign(text);
    if (!is_digit(*at))
        return 0;
    size_t parts = 0;
    for (at = skip(at, DIGITS "_"); *at == ':'; parts++) {
        size_t length = strspn(++at, DIGITS);
        if (length == 0 || length > 2 || (length == 2 && *at > '5'))
            return 0;
        at += length;
    }
    return !*at || (*at == '.' && !*skip(at + 1, DIGITS "_")) ? parts : 0;
}

/* Ruby reads the first part as hours, however many follow, and applies the sign to that part alone. */
static struct value *base60(struct arena *arena, const char *text, size_t parts, enum yaml_dialect dialect)
{
    AUTO_BUF struct buf clean = { 0 };
    const char *at = without_separators(&clean, dialect == YAML_HIERA ? text : skip_sign(text));
    long double sum = 0;
    for (size_t i = 0; i <= parts; i++) {
        char *end;
        sum = sum * 60 + strtold(at, &end);
        at = end + 1;
    }
    if (dialect == YAML_HIERA && parts == 1)
        sum *= 60;
    if (dialect == YAML_SALT && *text == '-')
        sum = -sum;
    if (strchr(text, '.'))
        return value_float(arena, (double)sum);
    return fabsl(sum) < 0x1p63L ? value_int(arena, (int64_t)sum) : foreign(arena, text);
}

/* Each separator stands between two digits. */
static bool is_ruby_decimal(const char *body)
{
    if (!is_digit(*body) || (*body == '0' && body[1]))
        return false;
    for (; *body; body++)
        if (!is_digit(*body) && !((*body == '_' || *body == ',') && is_digit(body[1])))
            return false;
    return true;
}

static struct value *ruby_number(struct arena *arena, const char *text)
{
    size_t parts = base60_parts(text);
    if (parts == 1 || parts == 2)
        return base60(arena, text, parts, YAML_HIERA);
    const char *body = skip_sign(text), *point = is_digit(*body) ? skip(body, DIGITS "_,") : body;
    if (*point == '.' && (point != body || is_digit(point[1])) && ends_float(skip(point + 1, DIGITS)))
        return make_float(arena, text);
    if (*body == '0' && made_of(body + 1, "01234567_,"))
        return make_int(arena, text, body, 8);
    return is_ruby_decimal(body) ? make_int(arena, text, body, 10) : prefixed_int(arena, text, true);
}

static struct value *python_number(struct arena *arena, const char *text, enum yaml_dialect dialect)
{
    const char *body = skip_sign(text), *point = is_digit(*body) ? skip(body, DIGITS "_") : body;
    size_t parts = base60_parts(text);
    if (parts && (*body != '0' || strchr(body, '.')))
        return base60(arena, text, parts, YAML_SALT);
    if (*point == '.' && (point != body || (body == text && is_digit(point[1]))) &&
        ends_float(skip(point + 1, DIGITS "_")))
        return make_float(arena, text);
    /* Salt strips leading zeros so that a mode keeps its digits, but a sign hides them from it. */
    if (*body == '0' && made_of(body, "01234567_"))
        return make_int(arena, text, body, body == text && dialect == YAML_SALT ? 10 : 8);
    if (*body != '0' && point != body && !*point)
        return make_int(arena, text, body, 10);
    return prefixed_int(arena, text, false);
}

/* A date, or the start of a timestamp. */
static bool is_date(const char *text)
{
    return fnmatch("[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]", text, 0) == 0 ||
           fnmatch("[0-9][0-9][0-9][0-9]-[0-9]?([0-9])-[0-9]?([0-9])[Tt ][0-9]?([0-9]):[0-9][0-9]:[0-9][0-9]*", text,
                   FNM_EXTMATCH) == 0;
}

struct value *yaml_resolve(struct arena *arena, struct bytes text, enum yaml_dialect dialect)
{
    struct value *value = text.length <= LONGEST_WORD ? resolve_word(arena, text.data, dialect) : NULL;
    if (value)
        return value;
    if (dialect == YAML_HIERA && text.data[0] == ':' && text.length > 1 && !strchr(text.data, '\n'))
        return foreign(arena, text.data);
    if (dialect == YAML_PYTHON && is_date(text.data))
        return foreign(arena, text.data);
    value = dialect == YAML_HIERA ? ruby_number(arena, text.data) : python_number(arena, text.data, dialect);
    return value ? value : value_bytes(arena, text);
}

bool yaml_reads_as_text(struct bytes text, enum yaml_dialect dialect)
{
    AUTO_ARENA struct arena *arena = arena_new();
    const struct value *value = yaml_resolve(arena, text, dialect);
    return value->type == VALUE_STRING && !value->foreign && !streq(text.data, "<<") && !streq(text.data, "=");
}
