/* salt_match.c - salt['match.*']: whether this node is one that a Salt target names. */
#include "common/regex.h"
#include "master/template/salt.h"
#include "master/template/salt_merge.h"

#include <fnmatch.h>

enum { MAX_TARGET_BYTES = 1024, MAX_TARGET_DEPTH = 32, MAX_COMPARISONS = 10000, EFFORT = 2000 };

struct matcher {
    struct salt_host *host;
    struct arena *arena;
    struct error *err;
    const char *delimiter;
    bool secret, by_regex;
    size_t comparisons;
    char *word, *rest; /* of a compound target */
};

/* The functions here give 1, 0, or -1 for a failure. */
static int match_text(struct matcher *m, const char *text, const char *pattern, bool any_case)
{
    if (!m->by_regex)
        return fnmatch(pattern, text, FNM_NOESCAPE | (any_case ? FNM_CASEFOLD : 0)) == 0;
    AUTO_ARENA struct arena *scratch = arena_new();
    unsigned flags = REGEX_AT_START | (any_case ? REGEX_IGNORE_CASE : 0);
    const struct regex *regex;
    if (regex_compile(scratch, bytes_of(pattern), flags, &regex, m->err) < 0)
        return -1;
    return regex_test(regex, bytes_of(text), m->err);
}

static int match_path(struct matcher *m, struct value *map, const char *target);

/* A list matches by any member, and a map by a key or by what is further down. */
static int match_value(struct matcher *m, struct value *value, const char *pattern)
{
    if (++m->comparisons > MAX_COMPARISONS)
        return error_set(m->err, "the target needs more than the limit of %d comparisons", MAX_COMPARISONS);
    if (value->type == VALUE_MAP) {
        struct value *key = value_string(m->arena, pattern);
        key->secret = m->secret;
        bool has_key = streq(pattern, "*") ? value_count(value) > 0 : map_find(value, key) != NULL;
        return has_key ? 1 : match_path(m, value, pattern);
    }
    if (value->type == VALUE_LIST) {
        int found = 0;
        for (size_t i = 0; !found && i < value_count(value); i++)
            found = value_is(value_at(value, i), VALUE_LIST) ? 0 : match_value(m, value_at(value, i), pattern);
        return found;
    }
    AUTO_BUF struct buf text = { 0 };
    return template_print(value, &text, m->err) < 0 ? -1 : match_text(m, buf_text(&text), pattern, true);
}

/* "a:b:pattern". Any delimiter may be the one that ends the path, and a step "*" is each item of a map. */
static int match_path(struct matcher *m, struct value *map, const char *target)
{
    size_t width = strlen(m->delimiter);
    int found = 0;
    if (*target == '*' && starts_with(target + 1, m->delimiter)) {
        found = match_value(m, map, target + 1 + width);
        for (size_t i = 0; !found && i < value_count(map); i++)
            found = match_value(m, value_at(map, i), target + 1 + width);
        return found;
    }
    for (const char *end = target; !found && (end = strstr(end, m->delimiter)); end += width) {
        struct value *path = value_bytes(m->arena, (struct bytes){ target, (size_t)(end - target) });
        path->secret = m->secret;
        struct value *value = traverse(m->arena, map, path, m->delimiter);
        found = value ? match_value(m, value, end + width) : 0;
    }
    return found;
}

/* engine is the letter that a compound target has before its @, or 0 for a glob over the node's name. */
static int match_simple(struct matcher *m, char engine, const char *target)
{
    m->by_regex = engine == 'E' || engine == 'P' || engine == 'J';
    if (engine == 'G' || engine == 'P')
        return match_path(m, salt_grains(m->host), target);
    if (engine == 'I' || engine == 'J')
        return match_path(m, salt_pillar(m->host), target);
    if (engine && engine != 'E' && engine != 'L')
        return error_set(m->err, "%c@ is not supported in a target; test trusted.tags or a fact", engine);
    const char *id = value_text(m->host->id(m->host));
    if (!id)
        return 0; /* the host reports why */
    if (engine == 'L')
        return strstr(arena_printf(m->arena, ",%s,", target), arena_printf(m->arena, ",%s,", id)) != NULL;
    return match_text(m, id, target, false);
}

static const char *take_word(struct matcher *m)
{
    const char *taken = m->word;
    m->word = strtok_r(NULL, " \t\r\n", &m->rest);
    return taken;
}

static bool accept(struct matcher *m, const char *word)
{
    return m->word && streq(m->word, word) && take_word(m);
}

static int bad_target(const struct matcher *m)
{
    return error_set(m->err,
                     "a compound target is terms joined by 'and', 'or', 'not' and brackets, all between blanks");
}

static int match_either(struct matcher *m, int depth);

static int match_term(struct matcher *m, int depth)
{
    if (depth > MAX_TARGET_DEPTH)
        return error_set(m->err, "the target nests deeper than the limit of %d levels", MAX_TARGET_DEPTH);
    if (accept(m, "not")) {
        int found = match_term(m, depth + 1);
        return found < 0 ? -1 : !found;
    }
    if (accept(m, "(")) {
        int found = match_either(m, depth + 1);
        return found < 0 || accept(m, ")") ? found : bad_target(m);
    }
    const char *word = take_word(m);
    if (!word || streq(word, "and") || streq(word, "or") || streq(word, ")"))
        return bad_target(m);
    return word[1] == '@' ? match_simple(m, *word, word + 2) : match_simple(m, 0, word);
}

/* As in Salt, "a not b" is "a and not b". */
static int match_both(struct matcher *m, int depth)
{
    int all = match_term(m, depth);
    while (all >= 0 && (accept(m, "and") || (m->word && streq(m->word, "not")))) {
        int found = match_term(m, depth);
        all = found < 0 ? -1 : all && found;
    }
    return all;
}

static int match_either(struct matcher *m, int depth)
{
    int any = match_both(m, depth);
    while (any >= 0 && accept(m, "or")) {
        int found = match_both(m, depth);
        any = found < 0 ? -1 : any || found;
    }
    return any;
}

enum { COMPOUND = 'C' };

static int match(struct matcher m, char engine, const struct value *target)
{
    if (engine == 'L' && target->type == VALUE_LIST) {
        FOR_EACH_ITEM(name, target)
            if (value_equal(name, m.host->id(m.host)))
                return 1;
        return 0;
    }
    if (expect_text(target, "target", m.err) < 0)
        return -1;
    if (target->string.length > MAX_TARGET_BYTES)
        return error_set(m.err, "the target is longer than the limit of %d bytes", MAX_TARGET_BYTES);
    m.secret = target->secret;
    if (engine != COMPOUND)
        return match_simple(&m, engine, value_text(target));
    m.word = strtok_r(arena_strdup(m.arena, value_text(target)), " \t\r\n", &m.rest);
    int found = match_either(&m, 0);
    return found >= 0 && m.word ? bad_target(&m) : found;
}

/* args are the target and, for grains and pillar, the delimiter. */
static int answer(struct salt_host *host, char engine, struct value **args, struct value **out, struct error *err)
{
    const char *delimiter = args[1] ? value_text(args[1]) : ":";
    if (!delimiter || !*delimiter)
        return error_set(err, "the delimiter must be a string that is not empty");
    int found = match((struct matcher){ host, host->arena, err, delimiter }, engine, args[0]);
    *out = value_bool(host->arena, found > 0);
    return found < 0 ? -1 : 0;
}

#define MATCH_FUNCTION(name, engine)                                                                                   \
    static HOST_FUNCTION(name)                                                                                         \
    {                                                                                                                  \
        return answer(self, engine, args, out, err);                                                                   \
    }

MATCH_FUNCTION(by_glob, 0)
MATCH_FUNCTION(by_pcre, 'E')
MATCH_FUNCTION(by_list, 'L')
MATCH_FUNCTION(by_grain, 'G')
MATCH_FUNCTION(by_grain_pcre, 'P')
MATCH_FUNCTION(by_pillar, 'I')
MATCH_FUNCTION(by_pillar_pcre, 'J')
MATCH_FUNCTION(by_compound, COMPOUND)

/* The item under the first key that, as a compound target, names the node. */
static HOST_FUNCTION(filter_by)
{
    if (args[0]->type != VALUE_MAP)
        return error_set(err, "filter_by takes a map, not %s", value_type_name(args[0]->type));
    if (args[1] && !(value_text(args[1]) && streq(value_text(args[1]), "compound")))
        return error_set(err, "match.filter_by takes only compound targets");
    *out = args[2] ? map_find(args[0], args[2]) : map_get(args[0], "default");
    FOR_EACH_ENTRY(target, item, args[0]) {
        int found = match((struct matcher){ self, arena, err, ":" }, COMPOUND, target);
        if (found) {
            *out = item;
            return found < 0 ? -1 : 0;
        }
    }
    return 0;
}

const struct template_function salt_match_functions[] = {
    { "match.glob", PARAMETERS("tgt"), 1, by_glob, EFFORT },
    { "match.pcre", PARAMETERS("tgt"), 1, by_pcre, EFFORT },
    { "match.list", PARAMETERS("tgt"), 1, by_list, EFFORT },
    { "match.grain", PARAMETERS("tgt", "delimiter"), 1, by_grain, EFFORT },
    { "match.grain_pcre", PARAMETERS("tgt", "delimiter"), 1, by_grain_pcre, EFFORT },
    { "match.pillar", PARAMETERS("tgt", "delimiter"), 1, by_pillar, EFFORT },
    { "match.pillar_pcre", PARAMETERS("tgt", "delimiter"), 1, by_pillar_pcre, EFFORT },
    { "match.compound", PARAMETERS("tgt"), 1, by_compound, EFFORT },
    { "match.filter_by", PARAMETERS("lookup", "tgt_type", "default"), 1, filter_by, EFFORT },
    { 0 },
};
