/* parse_expression.c - expressions, by recursive descent, from the tightest binding to the loosest. */
#include "master/template/parser.h"

#include "common/table.h"
#include "master/template/builtin.h"

const char *const operation_symbols[] = {
    [OP_ADD] = "+",
    [OP_SUBTRACT] = "-",
    [OP_MULTIPLY] = "*",
    [OP_DIVIDE] = "/",
    [OP_FLOOR_DIVIDE] = "//",
    [OP_MODULO] = "%",
    [OP_POWER] = "**",
    [OP_EQUAL] = "==",
    [OP_NOT_EQUAL] = "!=",
    [OP_LESS] = "<",
    [OP_LESS_EQUAL] = "<=",
    [OP_GREATER] = ">",
    [OP_GREATER_EQUAL] = ">=",
    [OP_IN] = "in",
    [OP_NOT_IN] = "not in",
};

typedef struct node *parse_function(struct parser *p);

static struct node *wrap(struct parser *p, enum node_kind kind, struct pos pos, struct node *subject)
{
    struct node *node = subject ? node_new(p, kind, pos) : NULL;
    if (node)
        node->subject = subject;
    return node;
}

static struct node *nested(struct parser *p, parse_function *parse)
{
    struct node *node = nest(p) ? parse(p) : NULL;
    p->nesting--;
    return node;
}

struct node *parse_name(struct parser *p)
{
    if (p->token->kind != TOKEN_NAME)
        return unexpected(p, "a name");
    struct node *node = node_new(p, NODE_NAME, p->token->pos);
    node->value = constant(value_bytes(p->arena, p->token->text), node->pos);
    node->hash = hash_bytes(p->token->text);
    p->token++;
    return node;
}

static struct node *none_at(struct parser *p, struct pos pos)
{
    struct node *node = node_new(p, NODE_CONSTANT, pos);
    node->value = constant(value_null(p->arena), pos);
    return node;
}

static struct node *parse_word(struct parser *p)
{
    const struct token *token = p->token;
    if (skip_word(p, "none") || skip_word(p, "None"))
        return none_at(p, token->pos);
    bool truth = skip_word(p, "true") || skip_word(p, "True");
    if (truth || skip_word(p, "false") || skip_word(p, "False")) {
        struct node *node = node_new(p, NODE_CONSTANT, token->pos);
        node->value = constant(value_bool(p->arena, truth), token->pos);
        return node;
    }
    struct node *name = parse_name(p);
    p->specials |= name ? special_named(name->value) : 0;
    return name;
}

/* Fills node->items, up to and including closer. */
static struct node *parse_items(struct parser *p, struct node *node, parse_function *parse_item, const char *closer)
{
    for (struct node **tail = &node->items; !skip_word(p, closer);) {
        struct node *item = parse_item(p);
        if (!item)
            return NULL;
        tail = node_link(tail, item);
        if (!skip_word(p, ",") && !token_is(p->token, closer))
            return unexpected(p, arena_printf(p->arena, "',' or '%s'", closer));
    }
    return node;
}

static struct node *parse_pair(struct parser *p)
{
    struct pos pos = p->token->pos;
    struct node *pair = wrap(p, NODE_PAIR, pos, parse_expression(p));
    return pair && expect_word(p, ":") && (pair->operand = parse_expression(p)) ? pair : NULL;
}

static struct node *parse_primary(struct parser *p)
{
    const struct token *token = p->token;
    if (token->kind == TOKEN_NAME)
        return parse_word(p);
    if (token->kind == TOKEN_STRING)
        return parse_string(p);
    if (token->kind == TOKEN_INTEGER || token->kind == TOKEN_FLOAT)
        return parse_number(p);
    if (skip_word(p, "["))
        return parse_items(p, node_new(p, NODE_LIST, token->pos), parse_expression, "]");
    if (skip_word(p, "{"))
        return parse_items(p, node_new(p, NODE_DICT, token->pos), parse_pair, "}");
    if (!skip_word(p, "("))
        return unexpected(p, "an expression");
    struct node *node =
        token_is(p->token, ")") ? node_new(p, NODE_TUPLE, token->pos) : parse_tuple(p, parse_expression);
    return node && expect_word(p, ")") ? node : NULL;
}

static struct node *parse_argument(struct parser *p)
{
    struct pos pos = p->token->pos;
    struct node *node;
    if (skip_word(p, "*")) {
        node = node_new(p, NODE_SPREAD, pos);
    } else if (skip_word(p, "**")) {
        node = node_new(p, NODE_KEYWORDS, pos);
    } else if (p->token->kind == TOKEN_NAME && token_is(p->token + 1, "=")) {
        node = node_new(p, NODE_KEYWORD, pos);
        node->value = constant(value_bytes(p->arena, p->token->text), pos);
        p->token += 2;
    } else {
        return parse_expression(p);
    }
    return (node->operand = parse_expression(p)) ? node : NULL;
}

/* After the opening parenthesis. */
static struct node *parse_arguments(struct parser *p, struct node *node)
{
    if (!parse_items(p, node, parse_argument, ")"))
        return NULL;
    bool named = false;
    for (const struct node *item = node->items; item; item = item->next) {
        if (named && item->kind < NODE_KEYWORD)
            return parse_fail(p, item->pos, "an argument without a name follows one with a name");
        named |= item->kind >= NODE_KEYWORD;
    }
    return node;
}

/* After the opening bracket. */
static struct node *parse_subscript(struct parser *p, struct node *subject, struct pos pos)
{
    struct node *node = wrap(p, NODE_ITEM, pos, subject);
    node->operand = token_is(p->token, ":") ? none_at(p, pos) : parse_tuple(p, parse_expression);
    if (node->operand && token_is(p->token, ":")) {
        node->kind = NODE_SLICE;
        struct node **tail = node_link(&node->items, node->operand);
        for (int i = 0; i < 2; i++) {
            bool given = skip_word(p, ":") && !token_is(p->token, ":") && !token_is(p->token, "]");
            struct node *bound = given ? parse_expression(p) : none_at(p, pos);
            if (!bound)
                return NULL;
            tail = node_link(tail, bound);
        }
    }
    return node->operand && expect_word(p, "]") ? node : NULL;
}

/* After the dot. */
static struct node *parse_attribute(struct parser *p, struct node *subject)
{
    struct node *node = wrap(p, NODE_ITEM, p->token->pos, subject);
    node->operand = p->token->kind == TOKEN_INTEGER ? parse_number(p) : parse_name(p);
    if (!node->operand)
        return NULL;
    node->value = node->operand->value;
    node->kind = node->operand->kind == NODE_NAME ? NODE_ATTRIBUTE : NODE_ITEM;
    return node;
}

static struct node *parse_postfix(struct parser *p, struct node *node)
{
    while (node) {
        struct pos pos = p->token->pos;
        if (skip_word(p, "."))
            node = parse_attribute(p, node);
        else if (skip_word(p, "["))
            node = parse_subscript(p, node, pos);
        else if (skip_word(p, "("))
            node = parse_arguments(p, wrap(p, NODE_CALL, node->pos, node));
        else
            break;
    }
    return node;
}

static struct node *parse_builtin_name(struct parser *p, enum node_kind kind, struct node *subject)
{
    struct node *node = parse_name(p);
    if (!node)
        return NULL;
    node->kind = kind;
    node->subject = subject;
    node->builtin = builtin_find(kind == NODE_FILTER ? BUILTIN_FILTER : BUILTIN_TEST, node->value->string);
    if (!node->builtin && !p->unknown)
        p->unknown = node;
    return node;
}

struct node *parse_filter(struct parser *p, struct node *subject)
{
    struct node *node = parse_builtin_name(p, NODE_FILTER, subject);
    return node && skip_word(p, "(") ? parse_arguments(p, node) : node;
}

/* As in "is divisibleby 3". */
static bool starts_bare_argument(const struct token *token)
{
    if (token->kind == TOKEN_NAME)
        return !token_is(token, "else") && !token_is(token, "or") && !token_is(token, "and") && !token_is(token, "if");
    return token->kind == TOKEN_STRING || token->kind == TOKEN_INTEGER || token->kind == TOKEN_FLOAT ||
           token_is(token, "[") || token_is(token, "{");
}

static struct node *parse_test(struct parser *p, struct node *subject)
{
    bool negated = skip_word(p, "not");
    struct node *node = parse_builtin_name(p, NODE_TEST, subject);
    if (node && skip_word(p, "("))
        node = parse_arguments(p, node);
    else if (node && starts_bare_argument(p->token) && !(node->items = parse_postfix(p, parse_primary(p))))
        return NULL;
    return node && negated ? wrap(p, NODE_NOT, node->pos, node) : node;
}

static struct node *parse_signed(struct parser *p)
{
    struct pos pos = p->token->pos;
    bool negative = skip_word(p, "-");
    if (!negative && !skip_word(p, "+"))
        return parse_postfix(p, parse_primary(p));
    struct node *node = wrap(p, NODE_SIGN, pos, nested(p, parse_signed));
    if (node)
        node->operation = negative ? OP_SUBTRACT : OP_ADD;
    return node;
}

static struct node *parse_filtered(struct parser *p)
{
    struct node *node = parse_signed(p);
    while (node) {
        if (skip_word(p, "|"))
            node = parse_filter(p, node);
        else if (skip_word(p, "is"))
            node = parse_test(p, node);
        else if (skip_word(p, "("))
            node = parse_arguments(p, wrap(p, NODE_CALL, node->pos, node));
        else
            break;
    }
    return node;
}

/* Takes one of the operations from first to last, if it is next. */
static struct node *parse_operation(struct parser *p, enum node_kind kind, enum operation first, enum operation last)
{
    struct pos pos = p->token->pos;
    for (enum operation operation = first; operation <= last; operation++) {
        if (operation == OP_NOT_IN && token_is(p->token, "not") && token_is(p->token + 1, "in"))
            p->token += 2;
        else if (!skip_word(p, operation_symbols[operation]))
            continue;
        struct node *node = node_new(p, kind, pos);
        node->operation = operation;
        return node;
    }
    return NULL;
}

/* All of them group to the left in Jinja, even **. */
static struct node *parse_arithmetic(struct parser *p, parse_function *parse_operand, enum operation first,
                                     enum operation last)
{
    struct node *left = parse_operand(p), *node;
    while (left && (node = parse_operation(p, NODE_ARITHMETIC, first, last))) {
        node->subject = left;
        left = (node->operand = parse_operand(p)) ? node : NULL;
    }
    return left;
}

static struct node *parse_power(struct parser *p)
{
    return parse_arithmetic(p, parse_filtered, OP_POWER, OP_POWER);
}

static struct node *parse_product(struct parser *p)
{
    return parse_arithmetic(p, parse_power, OP_MULTIPLY, OP_MODULO);
}

static struct node *parse_concat(struct parser *p)
{
    struct node *item = parse_product(p);
    if (!item || !token_is(p->token, "~"))
        return item;
    struct node *node = node_new(p, NODE_CONCAT, item->pos);
    for (struct node **tail = node_link(&node->items, item); skip_word(p, "~"); tail = node_link(tail, item))
        if (!(item = parse_product(p)))
            return NULL;
    return node;
}

static struct node *parse_sum(struct parser *p)
{
    return parse_arithmetic(p, parse_concat, OP_ADD, OP_SUBTRACT);
}

static struct node *parse_comparison(struct parser *p)
{
    struct node *left = parse_sum(p), *links = NULL, *link;
    for (struct node **tail = &links; left && (link = parse_operation(p, NODE_PAIR, OP_EQUAL, OP_NOT_IN));) {
        if (!(link->operand = parse_sum(p)))
            return NULL;
        tail = node_link(tail, link);
    }
    if (!links)
        return left;
    struct node *node = wrap(p, NODE_COMPARE, left->pos, left);
    node->items = links;
    return node;
}

static struct node *parse_not(struct parser *p)
{
    struct pos pos = p->token->pos;
    return skip_word(p, "not") ? wrap(p, NODE_NOT, pos, nested(p, parse_not)) : parse_comparison(p);
}

static struct node *parse_logic(struct parser *p, parse_function *parse_operand, const char *word, enum node_kind kind)
{
    struct node *node = parse_operand(p);
    while (node && skip_word(p, word)) {
        node = wrap(p, kind, node->pos, node);
        if (!(node->operand = parse_operand(p)))
            return NULL;
    }
    return node;
}

static struct node *parse_and(struct parser *p)
{
    return parse_logic(p, parse_not, "and", NODE_AND);
}

struct node *parse_or(struct parser *p)
{
    return parse_logic(p, parse_and, "or", NODE_OR);
}

static struct node *parse_choice(struct parser *p)
{
    const struct node *unknown = p->unknown;
    struct node *node = parse_or(p);
    while (node && skip_word(p, "if")) {
        node = wrap(p, NODE_CHOICE, node->pos, node);
        if (!(node->condition = parse_or(p)) || (skip_word(p, "else") && !(node->otherwise = parse_expression(p))))
            return NULL;
        p->unknown = unknown;
    }
    return node;
}

struct node *parse_expression(struct parser *p)
{
    return nested(p, parse_choice);
}

static bool ends_tuple(const struct token *token)
{
    return token->kind == TOKEN_PRINT_CLOSE || token->kind == TOKEN_TAG_CLOSE || token_is(token, ")") ||
           token_is(token, "in") || token_is(token, "=");
}

struct node *parse_tuple(struct parser *p, parse_function *parse_element)
{
    struct node *item = parse_element(p);
    if (!item || !token_is(p->token, ","))
        return item;
    struct node *node = node_new(p, NODE_TUPLE, item->pos), **tail = node_link(&node->items, item);
    for (; skip_word(p, ",") && !ends_tuple(p->token); tail = node_link(tail, item))
        if (!(item = parse_element(p)))
            return NULL;
    return node;
}
