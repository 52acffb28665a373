/* regex.c - compiles patterns, and meters the matching. */
#include "common/regex.h"

#include "common/regex_parts.h"
#include "common/utf8.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

enum { WORK_PER_BYTE = 16, HEAP_LIMIT_KIB = 64 * 1024 };

struct regex {
    pcre2_code *by_characters, *by_bytes; /* one is NULL if the pattern makes no sense that way */
    uint32_t group_count;
};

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
    AUTO_BUF struct buf text = { 0 };
    if (regex_translate(pattern, &flags, &text, err) < 0)
        return -1;
    uint32_t options = options_for(flags);
    uint32_t unicode = PCRE2_UTF | (flags & (REGEX_ASCII | REGEX_RUBY) ? 0 : PCRE2_UCP);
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

unsigned regex_group_count(const struct regex *regex)
{
    return regex->group_count;
}

int regex_group_named(const struct regex *regex, const char *name)
{
    return pcre2_substring_number_from_name(either_code(regex), (PCRE2_SPTR)name);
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

void regex_escape(struct bytes text, struct buf *out)
{
    for (size_t i = 0; i < text.length; i++) {
        if (text.data[i] && strchr("()[]{}?*+-|^$\\.&~# \t\n\r\v\f", text.data[i]))
            buf_add_char(out, '\\');
        buf_add_char(out, text.data[i]);
    }
}
