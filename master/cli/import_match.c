/* import_match.c - Salt's matchers, as targets that read only a node's name. */
#include "master/cli/import.h"
#include "master/data/node.h"
#include "master/data/target.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"
#define SPACE " \t\r\n"

/* Brackets with digits would be a host range, where web[12] is web12. A regex means by them what Salt does. */
static int add_glob(const char *glob, struct buf *out, struct error *err)
{
    if (glob[strspn(glob, NAME_CHARACTERS "*?[!]")] || (!strpbrk(glob, "*?[") && !node_name_valid(glob)))
        return error_set(err, "'%s' is not a node's name or a glob of one", glob);
    if (!strchr(glob, '[')) {
        buf_add_text(out, glob);
        return 0;
    }
    buf_add_text(out, "E@");
    bool bracket = false;
    for (const char *at = glob; *at; at++) {
        bracket = bracket ? *at != ']' : *at == '[';
        if (bracket)
            buf_add_char(out, (char)(*at == '!' && at[-1] == '[' ? '^' : *at));
        else if (*at == '*' || *at == '?')
            buf_add_text(out, *at == '*' ? ".*" : ".");
        else
            buf_printf(out, "%s%c", *at == '.' ? "\\" : "", *at);
    }
    buf_add_char(out, '$');
    return 0;
}

static int add_list(const char *list, struct buf *out, struct error *err)
{
    AUTO_FREE char *names = xstrdup(list);
    char *rest = NULL;
    size_t start = out->length;
    for (const char *name = strtok_r(names, ",", &rest); name; name = strtok_r(NULL, ",", &rest)) {
        if (!node_name_valid(name))
            return error_set(err, "'%s' in the list is not a node's name", name);
        buf_printf(out, "%s%s", out->length > start ? "," : "", name);
    }
    return 0;
}

static int add_regex(const char *regex, struct buf *out, struct error *err)
{
    if (strpbrk(regex, SPACE))
        return error_set(err, "a regular expression in the inventory cannot hold white space");
    buf_printf(out, "E@%s", regex);
    return 0;
}

static int add_compound(const char *match, struct buf *out, struct error *err);

static const struct matcher {
    const char *name;
    char letter; /* before the "@" in a compound match */
    int (*add)(const char *match, struct buf *out, struct error *err);
    const char *reads; /* without add: what the inventory cannot see */
} matchers[] = {
    { "compound", 0, add_compound },
    { "glob", 0, add_glob },
    { "list", 'L', add_list },
    { "pcre", 'E', add_regex },
    { "grain", 'G', NULL, "grains" },
    { "grain_pcre", 'P', NULL, "grains" },
    { "pillar", 'I', NULL, "pillar data" },
    { "pillar_pcre", 'J', NULL, "pillar data" },
    { "pillar_exact", 0, NULL, "pillar data" },
    { "ipcidr", 'S', NULL, "an address" },
    { "nodegroup", 'N', NULL, "a nodegroup" },
    { "range", 'R', NULL, "a range server's cluster" },
    { "data", 0, NULL, "a minion's data store" },
};

static int add_match(const struct matcher *matcher, const char *match, struct buf *out, struct error *err)
{
    return matcher->add ? matcher->add(match, out, err) : error_set(err, "it matches on %s", matcher->reads);
}

static int add_term(const char *word, struct buf *out, struct error *err)
{
    /* A delimiter may stand between the letter and the "@". */
    const char *at = strchr(word, '@');
    for (size_t i = 0; at && at - word <= 2 && i < COUNT(matchers); i++)
        if (matchers[i].letter == *word && (at == word + 1 || !matchers[i].add))
            return add_match(&matchers[i], at + 1, out, err);
    return add_glob(word, out, err);
}

static bool leads_to_operand(const char *word)
{
    return streq(word, "and") || streq(word, "or") || streq(word, "(");
}

static int add_compound(const char *match, struct buf *out, struct error *err)
{
    AUTO_FREE char *words = xstrdup(match);
    char *rest = NULL;
    for (const char *word, *last = NULL; (word = strtok_r(last ? NULL : words, SPACE, &rest)); last = word) {
        if (last)
            buf_add_text(out, streq(word, "not") && !leads_to_operand(last) ? " and " : " ");
        if (leads_to_operand(word) || streq(word, "not") || streq(word, ")"))
            buf_add_text(out, word);
        else if (add_term(word, out, err) < 0)
            return -1;
    }
    return 0;
}

/* "a or b*" becomes "a,b*", by which the inventory also learns of the node a. */
static const char *as_host_list(struct arena *arena, const char *target)
{
    char *list = arena_strdup(arena, target);
    for (char *joint; (joint = strstr(list, " or "));) {
        *joint = ',';
        memmove(joint + 1, joint + strlen(" or "), strlen(joint + strlen(" or ")) + 1);
    }
    return strpbrk(list, " @") ? target : list;
}

int match_translate(struct arena *arena, const char *matcher, const char *match, const char **out, struct error *err)
{
    const struct matcher *known = matchers;
    while (!streq(known->name, matcher))
        if (++known == matchers + COUNT(matchers))
            return error_set(err, "there is no matcher '%s'", matcher);
    AUTO_BUF struct buf text = { 0 };
    AUTO_ARENA struct arena *scratch = arena_new();
    const struct target *parsed;
    if (add_match(known, match, &text, err) < 0 || target_parse(scratch, buf_text(&text), false, &parsed, err) < 0)
        return -1;
    *out = as_host_list(arena, arena_strdup(arena, buf_text(&text)));
    return 0;
}
