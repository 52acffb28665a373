/* parser.c - reading tokens and making nodes. */
#include "master/template/parser.h"

#include "master/template/limits.h"

bool token_is(const struct token *token, const char *word)
{
    return (token->kind == TOKEN_NAME || token->kind == TOKEN_OPERATOR) && *token->text.data == *word &&
           bytes_equal(token->text, bytes_of(word));
}

bool skip_word(struct parser *p, const char *word)
{
    bool found = token_is(p->token, word);
    p->token += found;
    return found;
}

bool expect_word(struct parser *p, const char *word)
{
    return skip_word(p, word) || unexpected(p, arena_printf(p->arena, "'%s'", word));
}

void *unexpected(struct parser *p, const char *wanted)
{
    static const char *const names[TOKEN_DOC + 1] = {
        [TOKEN_PRINT_CLOSE] = "'}}'", [TOKEN_TAG_CLOSE] = "'%}'", [TOKEN_STRING] = "a string",
        [TOKEN_INTEGER] = "a number", [TOKEN_FLOAT] = "a number",
    };
    const struct token *token = p->token;
    if (token->kind == TOKEN_END)
        return parse_fail(p, p->opening->pos, "this tag never ends: expected %s", wanted);
    if (names[token->kind])
        return parse_fail(p, token->pos, "expected %s, not %s", wanted, names[token->kind]);
    return parse_fail(p, token->pos, "expected %s, not '%.*s'", wanted, (int)MIN(token->text.length, 60),
                      token->text.data);
}

bool nest(struct parser *p)
{
    return ++p->nesting <= TEMPLATE_MAX_NESTING ||
           parse_fail(p, p->token->pos, "nested deeper than the limit of %d levels", TEMPLATE_MAX_NESTING);
}

struct node *node_new(struct parser *p, enum node_kind kind, struct pos pos)
{
    struct node *node = NEW(p->arena, struct node);
    node->kind = kind;
    node->pos = pos;
    return node;
}

struct node **node_link(struct node **tail, struct node *node)
{
    *tail = node;
    return &node->next;
}

struct value *constant(struct value *value, struct pos pos)
{
    value->pos = pos;
    value_freeze(value);
    return value;
}

unsigned special_named(const struct value *name)
{
    const char *text = name->string.data;
    return streq(text, "varargs")  ? USES_VARARGS
           : streq(text, "kwargs") ? USES_KWARGS
           : streq(text, "caller") ? USES_CALLER
                                   : 0;
}
