#include "master/data/target.h"

#include "common/hostrange.h"
#include "common/regex.h"
#include "master/data/class_name.h"
#include "master/data/ruby.h"

#include <ctype.h>
#include <fnmatch.h>

#define MAX_TEXT_BYTES MIB(1)
#define MAX_MEMORY MIB(128)
enum { MAX_DEPTH = 64, QUOTED_BEFORE = 60, QUOTED_BYTES = 100 };

enum kind { HOSTS, TAG, CLASS, FACT, REGEX, RELAY, NOT, AND, OR };

struct target {
    enum kind kind;
    const char *text; /* after the "@" */
    struct hostrange hosts;
    const struct regex *regex;
    const struct target **operands;
    size_t count;
};

struct parser {
    struct arena *arena;
    size_t memory_before;
    const char *text;
    const char *word, *end; /* the next word or parenthesis; empty after the last */
    const char *fault;      /* where an error is */
};

static int fail_at(struct parser *parser, const char *place, const char *message, struct error *err)
{
    parser->fault = place;
    return error_set(err, "%s", message);
}

/* A word ends at white space, or at a ")" that it did not open: a regex has its own. */
static void advance(struct parser *parser)
{
    const char *at = parser->end;
    while (isspace((unsigned char)*at))
        at++;
    parser->word = at;
    if (*at == '(' || *at == ')') {
        parser->end = at + 1;
        return;
    }
    bool prefixed = *at && at[1] == '@', bracket = false;
    for (int depth = 0; *at && !isspace((unsigned char)*at); at++) {
        if (prefixed && *at == '\\' && at[1])
            at++;
        else if (bracket || *at == '[')
            bracket = *at != ']';
        else if ((*at == '(' && !prefixed) || (*at == ')' && depth == 0))
            break;
        else
            depth += (*at == '(') - (*at == ')');
    }
    parser->end = at;
}

static bool at_word(const struct parser *parser, const char *word)
{
    return bytes_equal((struct bytes){ parser->word, (size_t)(parser->end - parser->word) }, bytes_of(word));
}

static int parse_prefixed(struct parser *parser, char prefix, struct target *term, struct error *err)
{
    static const char prefixes[] = { [TAG] = 'T', [CLASS] = 'C', [FACT] = 'G', [REGEX] = 'E', [RELAY] = 'R' };
    const char *known = memchr(prefixes, prefix, sizeof prefixes), *colon = strchr(term->text, ':');
    if (!known)
        return fail_at(parser, parser->word,
                       "unknown prefix; there are T@tag, C@class, G@fact:glob, E@regex and R@relay", err);
    if (!*term->text)
        return fail_at(parser, parser->end, "something must follow the '@'", err);
    term->kind = (enum kind)(known - prefixes);
    if (term->kind == FACT && (!colon || colon == term->text))
        return fail_at(parser, parser->word + 2, "G@ takes a fact, a colon and a glob, as in G@os.family:Debian", err);
    if ((term->kind == TAG || term->kind == CLASS || term->kind == RELAY) && strchr(term->text, ','))
        return fail_at(parser, strchr(parser->word, ','), "join tags, classes and relays with 'or', not with a comma",
                       err);
    if (term->kind == CLASS)
        term->text = class_name_dotted(parser->arena, term->text);
    parser->fault = parser->word + 2;
    return term->kind == REGEX ? regex_compile(parser->arena, bytes_of(term->text), REGEX_AT_START, &term->regex, err)
                               : 0;
}

static int parse_term(struct parser *parser, struct target *term, struct error *err)
{
    if (at_word(parser, "") || at_word(parser, ")") || at_word(parser, "and") || at_word(parser, "or"))
        return fail_at(parser, parser->word, "a name, a range or a term such as T@tag is missing", err);
    if (arena_size(parser->arena) - parser->memory_before > MAX_MEMORY)
        return fail_at(parser, parser->word, "the target names too many nodes", err);
    const char *word = arena_copy(parser->arena, parser->word, (size_t)(parser->end - parser->word));
    if (word[1] == '@') {
        term->text = word + 2;
        return parse_prefixed(parser, word[0], term, err);
    }
    if (hostrange_parse(parser->arena, word, &term->hosts, err) == 0)
        return 0;
    parser->fault = parser->word + err->column - 1;
    err->column = 0;
    return -1;
}

static int parse_chain(struct parser *parser, enum kind kind, int depth, const struct target **out, struct error *err);

static int parse_operand(struct parser *parser, int depth, const struct target **out, struct error *err)
{
    if (depth > MAX_DEPTH)
        return fail_at(parser, parser->word, "the target nests too deeply", err);
    const char *start = parser->word;
    struct target *target = NEW(parser->arena, struct target);
    *out = target;
    if (at_word(parser, "not")) {
        *target = (struct target){ NOT, .operands = NEW(parser->arena, const struct target *), .count = 1 };
        advance(parser);
        return parse_operand(parser, depth + 1, target->operands, err);
    }
    if (at_word(parser, "(")) {
        advance(parser);
        if (parse_chain(parser, OR, depth + 1, out, err) < 0)
            return -1;
        if (!at_word(parser, ")"))
            return at_word(parser, "") ? fail_at(parser, start, "this '(' is not closed", err)
                                       : fail_at(parser, parser->word, "'and', 'or' or ')' is missing", err);
    } else if (parse_term(parser, target, err) < 0) {
        return -1;
    }
    advance(parser);
    return 0;
}

/* Operands joined by "and", or such chains joined by "or". */
static int parse_chain(struct parser *parser, enum kind kind, int depth, const struct target **out, struct error *err)
{
    struct target *chain = NEW(parser->arena, struct target);
    chain->kind = kind;
    for (;; advance(parser)) {
        const struct target *operand;
        if ((kind == OR ? parse_chain(parser, AND, depth, &operand, err)
                        : parse_operand(parser, depth, &operand, err)) < 0)
            return -1;
        PUSH(parser->arena, chain->operands, chain->count, operand);
        if (!at_word(parser, kind == OR ? "or" : "and"))
            break;
    }
    *out = chain->count == 1 ? chain->operands[0] : chain;
    return 0;
}

static int parse_all(struct parser *parser, const struct target **out, struct error *err)
{
    if (strlen(parser->text) > MAX_TEXT_BYTES)
        return fail_at(parser, parser->text, "the target is too long", err);
    advance(parser);
    if (parse_chain(parser, OR, 0, out, err) < 0)
        return -1;
    if (at_word(parser, ""))
        return 0;
    return fail_at(parser, parser->word, at_word(parser, ")") ? "this ')' closes nothing" : "'and' or 'or' is missing",
                   err);
}

int target_parse(struct arena *arena, const char *text, bool quote, const struct target **out, struct error *err)
{
    struct parser parser = { arena, arena_size(arena), text, text, text, text };
    const struct target *target;
    if (parse_all(&parser, &target, err) == 0) {
        *out = target;
        return 0;
    }
    int offset = (int)(parser.fault - text), before = MIN(offset, QUOTED_BEFORE);
    error_wrap(err, "bad target, at character %d", offset + 1);
    return quote ? error_note(err, "    %.*s\n    %*s^", QUOTED_BYTES, parser.fault - before, before, "") : -1;
}

bool target_reads_only_names(const struct target *target)
{
    for (size_t i = 0; i < target->count; i++)
        if (!target_reads_only_names(target->operands[i]))
            return false;
    return target->kind != TAG && target->kind != CLASS && target->kind != FACT && target->kind != RELAY;
}

/* A list matches if an item does. */
static bool value_matches(const struct value *value, const char *glob)
{
    if (value_is(value, VALUE_LIST)) {
        FOR_EACH_ITEM(item, value)
            if (value_matches(item, glob))
                return true;
        return false;
    }
    if (!value || value->type == VALUE_MAP || value->type == VALUE_NULL)
        return false;
    AUTO_BUF struct buf text = { 0 };
    ruby_print(value, &text);
    return fnmatch(glob, buf_text(&text), 0) == 0;
}

/* term is a path, a colon and a glob. Dots or colons part the path, and keys may hold either, so each cut is tried. */
static bool fact_matches(const struct value *facts, const char *term)
{
    for (const char *cut = strpbrk(term, ".:"); cut; cut = strpbrk(cut + 1, ".:")) {
        struct value key = { .type = VALUE_STRING, .string = { term, (size_t)(cut - term) } };
        bool index = facts->type == VALUE_LIST && cut > term && term + strspn(term, "0123456789") == cut;
        const struct value *fact = index ? value_at(facts, strtoul(term, NULL, 10)) : map_find(facts, &key);
        if (fact && ((*cut == ':' && value_matches(fact, cut + 1)) || fact_matches(fact, cut + 1)))
            return true;
    }
    return false;
}

int target_matches(const struct target *target, const struct candidate *candidate, struct error *err)
{
    int result = 0;
    switch (target->kind) {
    case HOSTS:
        return hostrange_has(&target->hosts, candidate->name);
    case TAG:
        return value_matches(candidate->tags, target->text);
    case CLASS:
        return value_matches(candidate->classes, target->text);
    case FACT:
        return fact_matches(candidate->facts, target->text);
    case RELAY:
        return value_matches(candidate->relays, target->text);
    case REGEX:
        return regex_test(target->regex, bytes_of(candidate->name), err);
    case NOT:
        result = target_matches(target->operands[0], candidate, err);
        return result < 0 ? -1 : !result;
    case AND:
    case OR:
        for (size_t i = 0; i < target->count; i++)
            if ((result = target_matches(target->operands[i], candidate, err)) != (target->kind == AND))
                break;
    }
    return result;
}
