/* builtin_regex.c - Salt's regular expression filters, and the test `match`. */
#include "master/template/builtin.h"

#include "common/regex.h"

enum { STEPS_PER_PATTERN = 2000, STEPS_PER_PATTERN_BYTE = 50, STEPS_PER_MATCH = 16 };

const struct regex *cached_regex(struct render *r, struct bytes pattern, unsigned flags)
{
    AUTO_BUF struct buf key = { 0 };
    buf_add(&key, &flags, sizeof flags);
    buf_add(&key, pattern.data, pattern.length);
    const struct regex *regex = table_get(&r->regexes, buf_bytes(&key));
    if (regex)
        return regex;
    if (!spend(r, STEPS_PER_PATTERN + STEPS_PER_PATTERN_BYTE * pattern.length))
        return NULL;
    if (regex_compile(r->arena, pattern, flags, &regex, r->err) < 0)
        return fail_here(r);
    table_put(&r->regexes, (struct bytes){ arena_copy(r->arena, key.data, key.length), key.length }, (void *)regex);
    return regex;
}

int next_match(struct render *r, const struct regex *regex, struct bytes subject, struct regex_match *match)
{
    size_t before = match->work;
    int found = regex_next(regex, subject, match, r->err);
    if (found < 0)
        return error_locate(r->err, r->pos);
    return spend(r, STEPS_PER_MATCH + match->work - before) ? found : -1;
}

/* options are ignorecase and multiline. */
static const struct regex *regex_of(struct render *r, const struct value *pattern, struct value **options,
                                    unsigned flags)
{
    flags |= (flag_or(options[0], false) ? REGEX_IGNORE_CASE : 0) | (flag_or(options[1], false) ? REGEX_MULTILINE : 0);
    return cached_regex(r, pattern->string, flags);
}

/* The groups, or None. variant is further flags. */
BUILTIN(filter_regex_search)
{
    const struct regex *regex = regex_of(r, args[1], args + 2, (unsigned)variant);
    struct regex_match match = { 0 };
    int found = regex ? next_match(r, regex, args[0]->string, &match) : -1;
    if (found <= 0)
        return found < 0 ? NULL : make_none(r);
    struct value *groups = make_tuple(r);
    for (size_t i = 1; i <= match.group_count; i++)
        if (!append(r, groups, match.groups[i].data ? make_string(r, match.groups[i]) : make_none(r)))
            return NULL;
    return groups;
}

BUILTIN(test_match)
{
    const struct value *groups = filter_regex_search(r, args, REGEX_AT_START);
    return groups ? make_bool(r, groups->type == VALUE_LIST) : NULL;
}

struct value *replace_matches(struct render *r, const struct regex *regex, struct bytes text, struct bytes replacement)
{
    AUTO_BUF struct buf out = { 0 };
    if (!regex || regex_expand(regex, NULL, replacement, &out, r->err) < 0)
        return fail_here(r);
    struct regex_match match = { 0 };
    size_t copied = 0;
    int found;
    for (; (found = next_match(r, regex, text, &match)) > 0; copied = match.end) {
        put(&out, slice_of(text, copied, match.start));
        if (regex_expand(regex, &match, replacement, &out, r->err) < 0 || !check_length(r, out.length) ||
            !spend_on_text(r, replacement.length))
            return fail_here(r);
    }
    put(&out, slice_of(text, copied, text.length));
    return found < 0 ? NULL : make_string(r, buf_bytes(&out));
}

BUILTIN(filter_regex_replace)
{
    return replace_matches(r, regex_of(r, args[1], args + 3, 0), args[0]->string, args[2]->string);
}

BUILTIN(filter_regex_escape)
{
    AUTO_BUF struct buf out = { 0 };
    regex_escape(args[0]->string, &out);
    return make_string(r, buf_bytes(&out));
}

const struct builtin regex_filters[] = {
    { "regex_search", filter_regex_search, "ss|bb", { "txt", "rgx", "ignorecase", "multiline" } },
    { "regex_match",
      filter_regex_search,
      "ss|bb",
      { "txt", "rgx", "ignorecase", "multiline" },
      .variant = REGEX_AT_START },
    { "regex_replace", filter_regex_replace, "sss|bb", { "txt", "rgx", "val", "ignorecase", "multiline" } },
    { "regex_escape", filter_regex_escape, "s", { "value" } },
    { 0 },
};

const struct builtin regex_tests[] = {
    { "match", test_match, "ss|bb", { "txt", "rgx", "ignorecase", "multiline" } },
    { 0 },
};
