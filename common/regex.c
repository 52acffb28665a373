/* regex.c - translates patterns into PCRE2's syntax, meters the matching, and fills in replacements. */
#include "common/regex.h"

#include "common/utf8.h"

#include <ctype.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

enum { WORK_PER_BYTE = 16, HEAP_LIMIT_KIB = 64 * 1024, LONGEST_GROUP_NAME = 32 };

struct regex {
    pcre2_code *by_characters, *by_bytes; /* one is NULL if the pattern makes no sense that way */
    uint32_t group_count;
};

struct translation {
    const char *at; /* in a copy that ends in a NUL */
    unsigned flags;
    bool in_class;
    struct buf out;
};

static void translate_escape(struct translation *t)
{
    bool ruby = t->flags & REGEX_RUBY;
    char c = t->at[1];
    t->at += c ? 2 : 1;
    int digits = c == 'u' ? 4 : c == 'U' ? 8 : 0;
    if (digits && strspn(t->at, "0123456789abcdefABCDEF") >= (size_t)digits) {
        buf_printf(&t->out, "\\x{%.*s}", digits, t->at);
        t->at += digits;
    } else if (c == 'v') {
        buf_add_text(&t->out, "\\x0b");
    } else if (ruby && c == 'u' && *t->at == '{') {
        buf_add_text(&t->out, "\\x");
    } else if (ruby && (c == 'h' || c == 'H')) {
        buf_printf(&t->out, t->in_class ? "[:%sxdigit:]" : "[[:%sxdigit:]]", c == 'H' ? "^" : "");
    } else {
        buf_printf(&t->out, "\\%.1s", c == 'Z' && !ruby ? "z" : &c);
    }
}

/* (?im) and (?i-m:...). Ruby's m is Python's s, and PCRE2 has no letter for Python's a or u. */
static void translate_options(struct translation *t)
{
    buf_add_text(&t->out, "(?");
    /* Comments are passed over only where x holds to the end. */
    const size_t letters = strspn(t->at + 2, "aimsux");
    if (t->at[2 + letters] == ')' && memchr(t->at + 2, 'x', letters) && t->out.length == strlen("(?"))
        t->flags |= REGEX_VERBOSE;
    for (t->at += 2; *t->at && strchr("aimsux-", *t->at); t->at++) {
        if (*t->at == 'a')
            t->flags |= REGEX_ASCII;
        else if (*t->at != 'u')
            buf_add(&t->out, *t->at == 'm' && (t->flags & REGEX_RUBY) ? "s" : t->at, 1);
    }
}

static void open_class(struct translation *t)
{
    size_t length = 1 + (t->at[1] == '^');
    length += t->at[length] == ']';
    buf_add(&t->out, t->at, length);
    t->at += length;
    t->in_class = true;
    if (*t->at && strchr(":.=", *t->at)) /* PCRE2 would take these for a misplaced POSIX class */
        buf_add_char(&t->out, '\\');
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
        buf_add_text(&t->out, property);
    else
        buf_printf(&t->out, "%s%.*s", end ? "" : "\\", (int)length, t->at);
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
            buf_add_text(&t->out, "{0");
            t->at++;
        } else {
            t->in_class &= *t->at != ']';
            buf_add_char(&t->out, *t->at++);
        }
    }
    return 0;
}

static uint32_t options_for(unsigned flags)
{
    static const struct {
        unsigned flag;
        uint32_t options;
    } table[] = {
        { REGEX_IGNORE_CASE, PCRE2_CASELESS }, { REGEX_MULTILINE, PCRE2_MULTILINE },
        { REGEX_DOTALL, PCRE2_DOTALL },        { REGEX_VERBOSE, PCRE2_EXTENDED },
        { REGEX_AT_START, PCRE2_ANCHORED },    { REGEX_WHOLE, PCRE2_ANCHORED | PCRE2_ENDANCHORED },
        { REGEX_RUBY, PCRE2_MULTILINE },
    };
    uint32_t options = PCRE2_AUTO_CALLOUT | PCRE2_NEVER_BACKSLASH_C | (flags & REGEX_RUBY ? 0 : PCRE2_ALT_CIRCUMFLEX);
    for (size_t i = 0; i < COUNT(table); i++)
        options |= flags & table[i].flag ? table[i].options : 0;
    return options;
}

static int pcre2_failure(struct error *err, const char *what, int code)
{
    PCRE2_UCHAR reason[160];
    if (code == PCRE2_ERROR_PATTERN_TOO_LARGE)
        return error_set(err, "%s: it is longer than the limit of about 8,000 characters; use a list or a range", what);
    if (code == PCRE2_ERROR_HEAPLIMIT)
        return error_set(err, "%s: a group repeats beyond the limit of %d MiB; write (?s).* for (.|\\n)*", what,
                         HEAP_LIMIT_KIB / 1024);
    pcre2_get_error_message(code, reason, sizeof reason);
    return error_set(err, "%s: %s", what, (const char *)reason);
}

static void release(void *resource)
{
    struct regex *regex = resource;
    pcre2_code_free(regex->by_characters);
    pcre2_code_free(regex->by_bytes);
}

static const pcre2_code *either_code(const struct regex *regex)
{
    return regex->by_characters ? regex->by_characters : regex->by_bytes;
}

int regex_compile(struct arena *arena, struct bytes pattern, unsigned flags, const struct regex **out,
                  struct error *err)
{
    struct translation t = { .at = arena_copy(arena, pattern.data, pattern.length), .flags = flags };
    const int translated = translate(&t, t.at + pattern.length, err);
    AUTO_BUF struct buf text = t.out;
    if (translated < 0)
        return -1;
    uint32_t options = options_for(t.flags);
    uint32_t unicode = PCRE2_UTF | (t.flags & (REGEX_ASCII | REGEX_RUBY) ? 0 : PCRE2_UCP);
    PCRE2_SPTR source = (PCRE2_SPTR)buf_text(&text);
    PCRE2_SIZE offset;
    int code;
    struct regex *regex = NEW(arena, struct regex);
    regex->by_bytes = pcre2_compile(source, text.length, options | PCRE2_NEVER_UTF, &code, &offset, NULL);
    if (utf8_valid(pattern))
        regex->by_characters = pcre2_compile(source, text.length, options | unicode, &code, &offset, NULL);
    arena_defer(arena, release, regex);
    if (!either_code(regex))
        return pcre2_failure(err, "bad regular expression", code);
    pcre2_pattern_info(either_code(regex), PCRE2_INFO_CAPTURECOUNT, &regex->group_count);
    if (regex->group_count > REGEX_MAX_GROUPS)
        return error_set(err, "a regular expression has more than the limit of %d groups", REGEX_MAX_GROUPS);
    *out = regex;
    return 0;
}

struct meter {
    size_t work, limit, position;
};

/* PCRE2's own limit starts anew at each starting point and misses long runs, so steps and distance are counted here. */
static int meter_step(pcre2_callout_block *block, void *data)
{
    struct meter *meter = data;
    size_t now = block->current_position;
    meter->work += 1 + (MAX(now, meter->position) - MIN(now, meter->position)) / 4;
    meter->position = now;
    return meter->work > meter->limit ? PCRE2_ERROR_MATCHLIMIT : 0;
}

static int run(const pcre2_code *code, struct bytes subject, struct regex_match *match, pcre2_match_data *data)
{
    struct meter meter = { match->work, REGEX_MAX_WORK + WORK_PER_BYTE * subject.length, match->end };
    pcre2_match_context *context = pcre2_match_context_create(NULL);
    if (!context || !data)
        abort();
    pcre2_set_callout(context, meter_step, &meter);
    pcre2_set_match_limit(context, REGEX_MAX_WORK);
    pcre2_set_heap_limit(context, HEAP_LIMIT_KIB);
    uint32_t options = PCRE2_NO_UTF_CHECK | (match->started && match->start == match->end ? PCRE2_NOTEMPTY_ATSTART : 0);
    int result = pcre2_match(code, (PCRE2_SPTR)subject.data, subject.length, match->end, options, data, context);
    pcre2_match_context_free(context);
    match->work = meter.work;
    return result;
}

static void free_match_data(pcre2_match_data **data)
{
    pcre2_match_data_free(*data);
}

int regex_next(const struct regex *regex, struct bytes subject, struct regex_match *match, struct error *err)
{
    subject.data = subject.data ? subject.data : "";
    if (!match->started)
        match->by_bytes = !regex->by_characters || !utf8_valid(subject);
    const pcre2_code *code = match->by_bytes ? regex->by_bytes : regex->by_characters;
    if (!code)
        return error_set(err, "the regular expression names Unicode characters, but the text is not UTF-8");
    AUTO(free_match_data) pcre2_match_data *data = pcre2_match_data_create_from_pattern(code, NULL);
    int result = run(code, subject, match, data);
    if (result == PCRE2_ERROR_NOMATCH)
        return 0;
    if (result == PCRE2_ERROR_MATCHLIMIT)
        return error_set(err, "a regular expression needs more than the limit of %d steps", REGEX_MAX_WORK);
    if (result < 0)
        return pcre2_failure(err, "matching a regular expression", result);
    const PCRE2_SIZE *bounds = pcre2_get_ovector_pointer(data);
    for (size_t i = 0; i <= regex->group_count; i++) {
        size_t start = bounds[2 * i], end = bounds[2 * i + 1];
        match->groups[i] =
            start == PCRE2_UNSET ? (struct bytes){ 0 } : (struct bytes){ subject.data + start, end - start };
    }
    match->start = bounds[0];
    match->end = bounds[1];
    match->group_count = regex->group_count;
    match->started = true;
    return 1;
}

int regex_test(const struct regex *regex, struct bytes subject, struct error *err)
{
    struct regex_match match = { 0 };
    return regex_next(regex, subject, &match, err);
}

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
    int number = pcre2_substring_number_from_name(either_code(regex), (PCRE2_SPTR)terminated);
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
    if (group > regex->group_count)
        return error_set(err, "bad replacement: it names a group past the pattern's %u", regex->group_count);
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

void regex_escape(struct bytes text, struct buf *out)
{
    for (size_t i = 0; i < text.length; i++) {
        if (text.data[i] && strchr("()[]{}?*+-|^$\\.&~# \t\n\r\v\f", text.data[i]))
            buf_add_char(out, '\\');
        buf_add_char(out, text.data[i]);
    }
}
