/* regex_replace.c - fills in replacements, as Python's re.sub does. */
#include "common/regex_parts.h"
#include "common/utf8.h"

#include <ctype.h>

enum { LONGEST_GROUP_NAME = 32 };

/* Reads up to most digits of that base at *at. */
static size_t read_digits(struct bytes text, size_t *at, unsigned base, size_t most, unsigned *number)
{
    size_t count = 0;
    for (*number = 0; count < most && *at < text.length && (unsigned)(text.data[*at] - '0') < base; count++)
        *number = *number * base + (unsigned)(text.data[(*at)++] - '0');
    return count;
}

/* The group of \g<...>, with *at after the g. */
static int read_named_group(const struct regex *regex, struct bytes text, size_t *at, unsigned *group,
                            struct error *err)
{
    const char *start = text.data + *at, *end = memchr(start, '>', MIN(text.length - *at, LONGEST_GROUP_NAME + 2));
    if (!end || *start != '<')
        return error_set(err, "bad replacement: \\g needs <name> or <number>");
    struct bytes name = { start + 1, (size_t)(end - start) - 1 };
    *at += name.length + 2;
    size_t digits = 0;
    if (read_digits(name, &digits, 10, 9, group) && digits == name.length)
        return 0;
    char terminated[LONGEST_GROUP_NAME + 1] = { 0 };
    memcpy(terminated, name.data, name.length);
    int number = regex_group_named(regex, terminated);
    if (number < 0)
        return error_set(err, "bad replacement: the pattern has no group of that name");
    *group = (unsigned)number;
    return 0;
}

/* Handles an escape that is no group, with *at after the backslash. Returns 1 for a group. */
static int expand_character(struct bytes text, size_t *at, struct buf *out, struct error *err)
{
    static const char letters[] = "abfnrtv\\", meanings[] = "\a\b\f\n\r\t\v\\";
    if (*at == text.length)
        return error_set(err, "bad replacement: it ends in a backslash");
    char c = text.data[*at];
    size_t after = *at;
    unsigned octal;
    if (read_digits(text, &after, 8, 3, &octal) == 3 || c == '0') {
        utf8_add(out, octal);
        *at = after;
        return 0;
    }
    if (c == 'g' || isdigit((unsigned char)c))
        return 1;
    const char *letter = c ? strchr(letters, c) : NULL;
    if (!letter && isalpha((unsigned char)c))
        return error_set(err, "bad replacement: a backslash before a letter that is no escape; write two");
    buf_add(out, letter ? &meanings[letter - letters] : &text.data[*at - 1], letter ? 1 : 2);
    ++*at;
    return 0;
}

static int expand_group(const struct regex *regex, const struct regex_match *match, struct bytes text, size_t *at,
                        struct buf *out, struct error *err)
{
    unsigned group;
    if (!read_digits(text, at, 10, 2, &group)) {
        ++*at;
        if (read_named_group(regex, text, at, &group, err) < 0)
            return -1;
    }
    if (group > regex_group_count(regex))
        return error_set(err, "bad replacement: it names a group past the pattern's %u", regex_group_count(regex));
    if (match)
        buf_add(out, match->groups[group].data, match->groups[group].length);
    return 0;
}

int regex_expand(const struct regex *regex, const struct regex_match *match, struct bytes replacement, struct buf *out,
                 struct error *err)
{
    AUTO_BUF struct buf discarded = { 0 };
    out = match ? out : &discarded;
    for (size_t at = 0; at < replacement.length;) {
        char c = replacement.data[at++];
        int result = c == '\\' ? expand_character(replacement, &at, out, err) : (buf_add_char(out, c), 0);
        if (result < 0 || (result > 0 && expand_group(regex, match, replacement, &at, out, err) < 0))
            return -1;
        if (out->length > REGEX_MAX_RESULT)
            return error_set(err, "a replacement makes more than the limit of %zu MiB", REGEX_MAX_RESULT >> 20);
    }
    return 0;
}

int regex_replace(const struct regex *regex, struct bytes subject, struct bytes replacement, size_t limit,
                  struct buf *out, struct error *err)
{
    if (regex_expand(regex, NULL, replacement, out, err) < 0)
        return -1;
    subject.data = subject.data ? subject.data : "";
    struct regex_match match = { 0 };
    size_t copied = 0;
    int count = 0, found = 0;
    while ((limit == 0 || (size_t)count < limit) && (found = regex_next(regex, subject, &match, err)) > 0) {
        buf_add(out, subject.data + copied, match.start - copied);
        if (regex_expand(regex, &match, replacement, out, err) < 0)
            return -1;
        match.work += replacement.length / 4;
        copied = match.end;
        count++;
    }
    buf_add(out, subject.data + copied, subject.length - copied);
    return found < 0 ? -1 : count;
}
