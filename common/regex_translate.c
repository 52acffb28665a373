/* regex_translate.c - Python's and Ruby's patterns in PCRE2's syntax. */
#include "common/regex_parts.h"

struct translation {
    const char *at; /* in a copy that ends in a NUL */
    unsigned flags;
    bool in_class;
    struct buf *out;
};

static void translate_escape(struct translation *t)
{
    bool ruby = t->flags & REGEX_RUBY;
    char c = t->at[1];
    t->at += c ? 2 : 1;
    int digits = c == 'u' ? 4 : c == 'U' ? 8 : 0;
    if (digits && strspn(t->at, "0123456789abcdefABCDEF") >= (size_t)digits) {
        buf_printf(t->out, "\\x{%.*s}", digits, t->at);
        t->at += digits;
    } else if (c == 'v') {
        buf_add_text(t->out, "\\x0b");
    } else if (ruby && c == 'u' && *t->at == '{') {
        buf_add_text(t->out, "\\x");
    } else if (ruby && (c == 'h' || c == 'H')) {
        buf_printf(t->out, t->in_class ? "[:%sxdigit:]" : "[[:%sxdigit:]]", c == 'H' ? "^" : "");
    } else {
        buf_printf(t->out, "\\%.1s", c == 'Z' && !ruby ? "z" : &c);
    }
}

/* (?im) and (?i-m:...). Ruby's m is Python's s, and PCRE2 has no letter for Python's a or u. */
static void translate_options(struct translation *t)
{
    buf_add_text(t->out, "(?");
    /* Comments are passed over only where x holds to the end. */
    const size_t letters = strspn(t->at + 2, "aimsux");
    if (t->at[2 + letters] == ')' && memchr(t->at + 2, 'x', letters) && t->out->length == strlen("(?"))
        t->flags |= REGEX_VERBOSE;
    for (t->at += 2; *t->at && strchr("aimsux-", *t->at); t->at++) {
        if (*t->at == 'a')
            t->flags |= REGEX_ASCII;
        else if (*t->at != 'u')
            buf_add(t->out, *t->at == 'm' && (t->flags & REGEX_RUBY) ? "s" : t->at, 1);
    }
}

static void open_class(struct translation *t)
{
    size_t length = 1 + (t->at[1] == '^');
    length += t->at[length] == ']';
    buf_add(t->out, t->at, length);
    t->at += length;
    t->in_class = true;
    if (*t->at && strchr(":.=", *t->at)) /* PCRE2 would take these for a misplaced POSIX class */
        buf_add_char(t->out, '\\');
}

/* Ruby has [:alpha:] inside a class, for any script. To Python a bracket there is just a bracket. */
static void translate_inner_bracket(struct translation *t)
{
    static const char *const properties[][2] = {
        { "[:alpha:]", "\\p{L}" },
        { "[:upper:]", "\\p{Lu}" },
        { "[:lower:]", "\\p{Ll}" },
        { "[:alnum:]", "\\p{L}\\p{Nd}" },
    };
    const char *end = (t->flags & REGEX_RUBY) && t->at[1] == ':' ? strstr(t->at, ":]") : NULL, *property = NULL;
    const size_t length = end ? (size_t)(end - t->at) + 2 : 1;
    for (size_t i = 0; end && i < COUNT(properties); i++)
        property = starts_with(t->at, properties[i][0]) ? properties[i][1] : property;
    if (property)
        buf_add_text(t->out, property);
    else
        buf_printf(t->out, "%s%.*s", end ? "" : "\\", (int)length, t->at);
    t->at += length;
}

/* What Ruby has at this place, and PCRE2 would take for something else; or NULL. */
static const char *ruby_only(const struct translation *t)
{
    if (t->in_class)
        return starts_with(t->at, "&&")           ? "&& in a class"
               : *t->at == '[' && t->at[1] != ':' ? "a class in a class"
                                                  : NULL;
    const size_t count = *t->at == '{' ? strspn(t->at + 1, "0123456789,") : 0;
    return count && starts_with(t->at + 1 + count, "}+") ? "+ after {n,m}" : NULL;
}

static bool lacks_minimum(const char *at)
{
    return starts_with(at, "{,") && at[2 + strspn(at + 2, "0123456789")] == '}';
}

static int translate(struct translation *t, const char *end, struct error *err)
{
    while (t->at < end) {
        if (t->flags & REGEX_RUBY && ruby_only(t))
            return error_set(err, "bad regular expression: Ruby's %s is not supported", ruby_only(t));
        if (*t->at == '#' && !t->in_class && t->flags & REGEX_VERBOSE) {
            t->at += strcspn(t->at, "\n");
        } else if (*t->at == '\\') {
            translate_escape(t);
        } else if (*t->at == '[') {
            (t->in_class ? translate_inner_bracket : open_class)(t);
        } else if (!t->in_class && starts_with(t->at, "(?")) {
            translate_options(t);
        } else if (!t->in_class && lacks_minimum(t->at)) {
            buf_add_text(t->out, "{0");
            t->at++;
        } else {
            t->in_class &= *t->at != ']';
            buf_add_char(t->out, *t->at++);
        }
    }
    return 0;
}

int regex_translate(struct bytes pattern, unsigned *flags, struct buf *out, struct error *err)
{
    AUTO_BUF struct buf copy = { 0 };
    buf_add(&copy, pattern.data, pattern.length);
    struct translation t = { .at = copy.data, .flags = *flags, .out = out };
    if (translate(&t, copy.data + copy.length, err) < 0)
        return -1;
    *flags = t.flags;
    return 0;
}
