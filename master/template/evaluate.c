/* evaluate.c - expressions. Each evaluates its operands, and only then begins its own operation. */
#include "master/template/interpret.h"

#include "master/template/builtin.h"

#define EVALUATOR(name) static struct value *name(struct render *r, struct scope *scope, const struct node *node)

int evaluate_truth(struct render *r, struct scope *scope, const struct node *node)
{
    const struct value *value = evaluate(r, scope, node);
    r->pos = node->pos;
    return truth(r, value);
}

EVALUATOR(evaluate_list)
{
    begin(r, node->pos);
    struct value *list = node->kind == NODE_TUPLE ? make_tuple(r) : make_list(r);
    for (const struct node *item = node->items; item; item = item->next)
        if (!append(r, list, evaluate(r, scope, item)))
            return NULL;
    return list;
}

EVALUATOR(evaluate_dict)
{
    begin(r, node->pos);
    struct value *map = make_map(r);
    for (const struct node *pair = node->items; pair; pair = pair->next) {
        const struct value *key = evaluate(r, scope, pair->subject);
        if (!key || !store(r, map, key, evaluate(r, scope, pair->operand)))
            return NULL;
    }
    return map;
}

EVALUATOR(evaluate_attribute)
{
    struct value *owner = evaluate(r, scope, node->subject);
    begin(r, node->pos);
    return get_attribute(r, owner, node->value);
}

EVALUATOR(evaluate_binary)
{
    struct value *left = evaluate(r, scope, node->subject), *right = left ? evaluate(r, scope, node->operand) : NULL;
    if (!right)
        return NULL;
    begin(r, node->pos);
    return node->kind == NODE_ITEM ? get_item(r, left, right) : arithmetic(r, node->operation, left, right);
}

EVALUATOR(evaluate_slice)
{
    struct value *owner = evaluate(r, scope, node->subject), *bounds[3] = { 0 };
    size_t count = 0;
    for (const struct node *bound = node->items; bound; bound = bound->next)
        if (!owner || !(bounds[count++] = evaluate(r, scope, bound)))
            return NULL;
    begin(r, node->pos);
    return get_slice(r, owner, bounds);
}

static bool add_keyword(struct render *r, struct arguments *arguments, const struct value *name, struct value *value)
{
    if (name->type != VALUE_STRING)
        return fail(r, "the name of an argument must be a string, not %s", kind_of(name));
    if (map_find(arguments->keywords, name))
        return fail(r, "argument %s is given twice", quoted(r, name));
    if (!arguments->keywords)
        arguments->keywords = make_map(r);
    return store(r, arguments->keywords, name, value);
}

static bool add_argument(struct render *r, struct arguments *arguments, const struct node *node, struct value *value)
{
    if (node->kind == NODE_KEYWORD)
        return add_keyword(r, arguments, node->value, value);
    if (node->kind == NODE_SPREAD) {
        const struct value *items = items_of(r, value);
        FOR_EACH_ITEM(item, items)
            PUSH(r->arena, arguments->items, arguments->count, item);
        return items && spend(r, value_count(items));
    }
    if (!defined(r, value))
        return false;
    if (value->type != VALUE_MAP)
        return fail(r, "** needs a map, not %s", kind_of(value));
    FOR_EACH_ENTRY(name, item, value)
        if (!add_keyword(r, arguments, name, item))
            return false;
    return true;
}

static bool evaluate_arguments(struct render *r, struct scope *scope, const struct node *node,
                               struct arguments *arguments)
{
    for (const struct node *item = node->items; item; item = item->next) {
        bool plain = item->kind < NODE_KEYWORD;
        struct value *value = evaluate(r, scope, plain ? item : item->operand);
        begin(r, item->pos);
        if (!value || (!plain && !add_argument(r, arguments, item, value)))
            return false;
        if (plain)
            PUSH(r->arena, arguments->items, arguments->count, value);
    }
    begin(r, node->pos);
    return true;
}

EVALUATOR(evaluate_call)
{
    struct arguments arguments = { 0 };
    struct value *callee = evaluate(r, scope, node->subject);
    return callee && evaluate_arguments(r, scope, node, &arguments) ? call_value(r, callee, &arguments) : NULL;
}

EVALUATOR(evaluate_builtin)
{
    if (!node->builtin) {
        builtin_unknown(node->kind == NODE_FILTER ? BUILTIN_FILTER : BUILTIN_TEST, node->value, r->err);
        return fail_here(r);
    }
    struct arguments arguments = { 0 };
    struct value *subject = evaluate(r, scope, node->subject);
    if (!subject || !evaluate_arguments(r, scope, node, &arguments))
        return NULL;
    return builtin_call(r, node->builtin, subject, &arguments);
}

EVALUATOR(evaluate_unary)
{
    struct value *value = evaluate(r, scope, node->subject);
    begin(r, node->pos);
    observe(r, value);
    if (node->kind == NODE_SIGN)
        return apply_sign(r, node->operation, value);
    int verdict = truth(r, value);
    return verdict < 0 ? NULL : make_bool(r, !verdict);
}

/* The parts wait in the output, which keeps the sum of all unfinished strings within one limit. */
EVALUATOR(evaluate_concat)
{
    struct mark mark = output_mark(r);
    bool secret = false;
    for (const struct node *item = node->items; item; item = item->next) {
        const struct value *part = evaluate(r, scope, item);
        begin(r, item->pos);
        if (!part || !print_text(r, part, &r->output))
            return NULL;
        secret |= r->secret;
    }
    begin(r, node->pos);
    r->secret = secret;
    struct value *string = make_string(r, slice_of(buf_bytes(&r->output), mark.output, r->output.length));
    output_discard(r, mark);
    return string;
}

EVALUATOR(evaluate_compare)
{
    const struct value *left = evaluate(r, scope, node->subject);
    int verdict = left ? 1 : -1;
    bool secret = false;
    for (const struct node *link = node->items; link && verdict > 0; link = link->next) {
        const struct value *right = evaluate(r, scope, link->operand);
        if (!right)
            return NULL;
        begin(r, link->pos);
        verdict = compare(r, link->operation, left, right);
        r->secret = secret |= r->secret;
        left = right;
    }
    return make_verdict(r, verdict);
}

EVALUATOR(evaluate_logic)
{
    struct value *left = evaluate(r, scope, node->subject);
    int verdict = truth(r, left);
    if (verdict < 0)
        return NULL;
    return verdict == (node->kind == NODE_OR) ? left : evaluate(r, scope, node->operand);
}

EVALUATOR(evaluate_choice)
{
    int verdict = evaluate_truth(r, scope, node->condition);
    const struct node *chosen = verdict ? node->subject : node->otherwise;
    return verdict < 0 ? NULL : chosen ? evaluate(r, scope, chosen) : make_nothing(r);
}

EVALUATOR(evaluate_capture)
{
    return capture(r, scope_new(r, scope), node->body, node->pos);
}

struct value *evaluate(struct render *r, struct scope *scope, const struct node *node)
{
    static struct value *(*const evaluators[])(struct render *, struct scope *, const struct node *) = {
        [NODE_LIST] = evaluate_list,     [NODE_TUPLE] = evaluate_list,
        [NODE_DICT] = evaluate_dict,     [NODE_ATTRIBUTE] = evaluate_attribute,
        [NODE_ITEM] = evaluate_binary,   [NODE_SLICE] = evaluate_slice,
        [NODE_CALL] = evaluate_call,     [NODE_FILTER] = evaluate_builtin,
        [NODE_TEST] = evaluate_builtin,  [NODE_NOT] = evaluate_unary,
        [NODE_SIGN] = evaluate_unary,    [NODE_ARITHMETIC] = evaluate_binary,
        [NODE_CONCAT] = evaluate_concat, [NODE_COMPARE] = evaluate_compare,
        [NODE_AND] = evaluate_logic,     [NODE_OR] = evaluate_logic,
        [NODE_CHOICE] = evaluate_choice, [NODE_CAPTURE] = evaluate_capture,
        [NODE_MACRO] = evaluate_macro,   [NODE_MODULE] = evaluate_module,
    };
    if (node->kind == NODE_CONSTANT || node->kind == NODE_NAME) {
        r->steps++;
        return node->kind == NODE_NAME ? scope_lookup(r, scope, node) : node->value;
    }
    struct value *value = deepen(r, node->pos) ? evaluators[node->kind](r, scope, node) : NULL;
    r->depth--;
    return value;
}
