/* builtin_case.c - letter case and classes of characters, by the C library's Unicode tables. */
#include "master/template/builtin.h"

#include <wctype.h>

enum { SHARP_S = 0xdf };

/* The tables are loaded only once some text needs them. */
static bool prepare_tables(struct render *r, struct bytes text)
{
    for (size_t i = 0; !r->unicode && i < text.length; i++)
        if ((uint8_t)text.data[i] >= 0x80 && !(r->unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL)))
            return fail(r, "letter case needs the C.UTF-8 locale, which this host lacks");
    return spend(r, text.length / 2);
}

static bool is_upper(const struct render *r, uint32_t c)
{
    return c < 0x80 ? c >= 'A' && c <= 'Z' : iswupper_l(c, r->unicode) != 0;
}

static bool is_lower(const struct render *r, uint32_t c)
{
    return c < 0x80 ? c >= 'a' && c <= 'z' : iswlower_l(c, r->unicode) != 0;
}

static bool is_cased(const struct render *r, uint32_t c)
{
    return is_upper(r, c) || is_lower(r, c);
}

static bool is_alpha(const struct render *r, uint32_t c)
{
    return c < 0x80 ? is_cased(r, c) : iswalpha_l(c, r->unicode) != 0;
}

enum recasing { LOWER, UPPER, FOLD, SWAP, CAPITALIZE, TITLE, TITLE_WORDS };

static bool wants_upper(const struct render *r, enum recasing how, bool first, uint32_t previous, uint32_t c)
{
    switch (how) {
    case SWAP:
        return is_lower(r, c);
    case CAPITALIZE:
        return first;
    case TITLE:
        return !is_cased(r, previous);
    case TITLE_WORDS:
        return first || is_space(previous) || (previous && previous < 0x80 && strchr("-({[<", (int)previous));
    default:
        return how == UPPER;
    }
}

static struct value *recased(struct render *r, struct bytes text, enum recasing how)
{
    if (!prepare_tables(r, text))
        return NULL;
    AUTO_BUF struct buf out = { 0 };
    uint32_t previous = 0;
    for (size_t offset = 0; offset < text.length;) {
        size_t start = offset;
        uint32_t c = utf8_next(text, &offset);
        bool upper = wants_upper(r, how, start == 0, previous, c);
        if (c == SHARP_S && (upper || how == FOLD))
            buf_add_text(&out, how == FOLD ? "ss" : how == CAPITALIZE || how == TITLE ? "Ss" : "SS");
        else if (!is_cased(r, c))
            buf_add(&out, text.data + start, offset - start);
        else if (c < 0x80)
            buf_add_char(&out, (char)(upper ? c & ~0x20U : c | 0x20));
        else
            utf8_add(&out, upper ? towupper_l(c, r->unicode) : towlower_l(c, r->unicode));
        previous = c;
    }
    return make_string(r, buf_bytes(&out));
}

struct value *lower_case(struct render *r, struct value *value)
{
    if (!value_is(value, VALUE_STRING))
        return value;
    observe(r, value);
    return recased(r, value->string, LOWER);
}

BUILTIN(string_recase)
{
    return recased(r, args[0]->string, (enum recasing)variant);
}

enum class { ALPHA, ALNUM, DIGIT, SPACE, WORD, ASCII, PRINTABLE };

static bool in_class(const struct render *r, uint32_t c, enum class class)
{
    switch (class) {
    case ALPHA:
        return is_alpha(r, c);
    case DIGIT:
        return c >= '0' && c <= '9';
    case ALNUM:
    case WORD:
        return is_alpha(r, c) || in_class(r, c, DIGIT) || (class == WORD && c == '_');
    case SPACE:
        return is_space(c);
    case ASCII:
        return c < 0x80;
    default:
        return is_printable(c);
    }
}

BUILTIN(string_in_class)
{
    struct bytes text = args[0]->string;
    if (!prepare_tables(r, text))
        return NULL;
    bool all = text.length || variant == ASCII || variant == PRINTABLE;
    for (size_t offset = 0; all && offset < text.length;)
        all = in_class(r, utf8_next(text, &offset), (enum class)variant);
    return make_bool(r, all && !(variant == WORD && in_class(r, (uint8_t)*text.data, DIGIT)));
}

/* Whether it has letters, and all are as the recasing would leave them. */
BUILTIN(string_has_case)
{
    struct bytes text = args[0]->string;
    if (!prepare_tables(r, text))
        return NULL;
    bool any = false, all = true;
    uint32_t previous = 0;
    for (size_t offset = 0; offset < text.length;) {
        uint32_t c = utf8_next(text, &offset);
        any |= is_cased(r, c);
        all &= !is_cased(r, c) || is_upper(r, c) == wants_upper(r, (enum recasing)variant, false, previous, c);
        previous = c;
    }
    return make_bool(r, any && all);
}

BUILTIN(filter_wordcount)
{
    struct bytes text = args[0]->string;
    if (!prepare_tables(r, text))
        return NULL;
    int64_t count = 0;
    bool in_word = false;
    for (size_t offset = 0; offset < text.length;) {
        bool letter = in_class(r, utf8_next(text, &offset), WORD);
        count += letter && !in_word;
        in_word = letter;
    }
    return make_int(r, count);
}

const struct builtin case_methods[] = {
    { "lower", string_recase, "s", { "self" }, .variant = LOWER },
    { "upper", string_recase, "s", { "self" }, .variant = UPPER },
    { "casefold", string_recase, "s", { "self" }, .variant = FOLD },
    { "swapcase", string_recase, "s", { "self" }, .variant = SWAP },
    { "capitalize", string_recase, "s", { "self" }, .variant = CAPITALIZE },
    { "title", string_recase, "s", { "self" }, .variant = TITLE },
    { "islower", string_has_case, "s", { "self" }, .variant = LOWER },
    { "isupper", string_has_case, "s", { "self" }, .variant = UPPER },
    { "istitle", string_has_case, "s", { "self" }, .variant = TITLE },
    { "isalpha", string_in_class, "s", { "self" }, .variant = ALPHA },
    { "isalnum", string_in_class, "s", { "self" }, .variant = ALNUM },
    { "isdigit", string_in_class, "s", { "self" }, .variant = DIGIT },
    { "isdecimal", string_in_class, "s", { "self" }, .variant = DIGIT },
    { "isnumeric", string_in_class, "s", { "self" }, .variant = DIGIT },
    { "isspace", string_in_class, "s", { "self" }, .variant = SPACE },
    { "isidentifier", string_in_class, "s", { "self" }, .variant = WORD },
    { "isascii", string_in_class, "s", { "self" }, .variant = ASCII },
    { "isprintable", string_in_class, "s", { "self" }, .variant = PRINTABLE },
    { 0 },
};

const struct builtin case_filters[] = {
    { "lower", string_recase, "t", { "s" }, .variant = LOWER },
    { "upper", string_recase, "t", { "s" }, .variant = UPPER },
    { "capitalize", string_recase, "t", { "s" }, .variant = CAPITALIZE },
    { "title", string_recase, "t", { "s" }, .variant = TITLE_WORDS },
    { "wordcount", filter_wordcount, "t", { "s" } },
    { 0 },
};

const struct builtin case_tests[] = {
    { "lower", string_has_case, "t", { "value" }, .variant = LOWER },
    { "upper", string_has_case, "t", { "value" }, .variant = UPPER },
    { 0 },
};
