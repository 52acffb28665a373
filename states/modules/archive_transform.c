#include "states/modules/archive_transform.h"

#include "common/buf.h"

#include <ctype.h>
#include <regex.h>

#define GROUPS 10 /* the whole match, and \1 to \9 */

struct substitution {
    regex_t pattern; /* POSIX's, as tar's are */
    const char *replacement;
    long first; /* the number of the match to start at */
    bool global;
    unsigned spared; /* a bit for each name_kind that it leaves alone */
};

static void free_pattern(void *pattern)
{
    regfree(pattern);
}

/* Cuts off what precedes the next delimiter that no backslash guards, and the delimiter. NULL if there is none. */
static const char *take_part(struct arena *arena, const char **script, char delimiter)
{
    const char *start = *script, *end = start;
    while (*end && *end != delimiter)
        end += *end == '\\' && end[1] ? 2 : 1;
    *script = *end ? end + 1 : end;
    return *end ? arena_copy(arena, start, (size_t)(end - start)) : NULL;
}

/* Returns whether the flag is one of those that choose the kinds of names. */
static bool set_scope(unsigned *spared, char flag)
{
    static const char letters[] = { [NAME_OF_MEMBER] = 'r', [NAME_OF_TARGET] = 's', [NAME_OF_ORIGINAL] = 'h', '\0' };
    const char *letter = strchr(letters, tolower((unsigned char)flag));
    unsigned bit = letter ? 1U << (letter - letters) : 0;
    *spared = isupper((unsigned char)flag) ? *spared | bit : *spared & ~bit;
    return letter != NULL;
}

static int take_flags(const char **script, struct substitution *step, int *syntax, struct error *err)
{
    for (; **script && **script != ';'; ++*script) {
        char flag = **script;
        if (isdigit((unsigned char)flag))
            step->first = MIN(step->first * 10 + (flag - '0'), INT32_MAX);
        else if (flag == 'g')
            step->global = true;
        else if (flag == 'i' || flag == 'x')
            *syntax |= flag == 'i' ? REG_ICASE : REG_EXTENDED;
        else if (!set_scope(&step->spared, flag))
            return error_set(err, "a flag must be a number, or one of g, i, x, r, R, s, S, h and H");
    }
    return 0;
}

static int check_replacement(const struct substitution *step, struct error *err)
{
    for (const char *c = step->replacement; (c = strchr(c, '\\')); c += 2)
        if (isalpha((unsigned char)c[1]) ||
            (isdigit((unsigned char)c[1]) && (size_t)(c[1] - '0') > step->pattern.re_nsub))
            return error_set(err, "in the replacement a backslash must precede punctuation or a group's number");
    return 0;
}

static int take_command(struct arena *arena, const char **script, struct substitution *step, struct error *err)
{
    const char *pattern = NULL;
    char delimiter = (char)(**script == 's' ? (*script)[1] : '\0');
    if (delimiter) {
        *script += 2;
        pattern = take_part(arena, script, delimiter);
        step->replacement = take_part(arena, script, delimiter);
    }
    if (!step->replacement)
        return error_set(err, "a command must be s/PATTERN/REPLACEMENT/FLAGS");
    int syntax = 0;
    if (take_flags(script, step, &syntax, err) < 0)
        return -1;
    if (regcomp(&step->pattern, pattern, syntax) != 0)
        return error_set(err, "the pattern is no regular expression");
    arena_defer(arena, free_pattern, &step->pattern);
    return check_replacement(step, err);
}

int transform_add(struct arena *arena, struct transform *transform, const char *script, struct error *err)
{
    for (unsigned spared = 0; *script; script += *script == ';') {
        if (starts_with(script, "flags=")) {
            spared = ~0U; /* the later commands are for no other names than these */
            for (script += strlen("flags="); *script && *script != ';'; script++)
                if (!set_scope(&spared, *script))
                    return error_set(err, "flags= takes only r, R, s, S, h and H");
            continue;
        }
        struct substitution *step = NEW(arena, struct substitution);
        step->spared = spared;
        if (take_command(arena, &script, step, err) < 0)
            return -1;
        PUSH(arena, transform->steps, transform->count, step);
    }
    return 0;
}

static void add_replacement(const char *replacement, const char *subject, const regmatch_t *groups, struct buf *out)
{
    for (const char *c = replacement; *c; c++) {
        bool guarded = *c == '\\';
        c += guarded;
        int number = guarded && isdigit((unsigned char)*c) ? *c - '0' : !guarded && *c == '&' ? 0 : -1;
        if (number < 0)
            buf_add_char(out, *c);
        else if (groups[number].rm_so >= 0)
            buf_add(out, subject + groups[number].rm_so, (size_t)(groups[number].rm_eo - groups[number].rm_so));
    }
}

static const char *substitute(struct arena *arena, const struct substitution *step, const char *name)
{
    AUTO_BUF struct buf out = { 0 };
    regmatch_t groups[GROUPS];
    const char *rest = name;
    for (long number = 1; *rest && regexec(&step->pattern, rest, GROUPS, groups, rest > name ? REG_NOTBOL : 0) == 0;
         number++) {
        bool due = number >= step->first;
        buf_add(&out, rest, (size_t)(due ? groups[0].rm_so : groups[0].rm_eo));
        if (due)
            add_replacement(step->replacement, rest, groups, &out);
        rest += groups[0].rm_eo;
        if (due && !step->global)
            break;
        if (groups[0].rm_so == groups[0].rm_eo && *rest)
            buf_add_char(&out, *rest++);
    }
    return arena_printf(arena, "%s%s", buf_text(&out), rest);
}

const char *transform_apply(struct arena *arena, const struct transform *transform, enum name_kind kind,
                            const char *name)
{
    /* A directory's final slash is no part of its name. */
    if (transform->count > 0 && kind == NAME_OF_MEMBER && ends_with(name, "/"))
        name = arena_copy(arena, name, strlen(name) - 1);
    for (size_t i = 0; i < transform->count; i++)
        if (!(transform->steps[i]->spared & 1U << kind))
            name = substitute(arena, transform->steps[i], name);
    return name;
}
