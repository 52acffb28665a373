/* execute.c - statements. */
#include "master/template/interpret.h"

#include "master/template/builtin.h"

#define EXECUTOR(name)                                                                                                 \
    static enum flow name(struct render *r, __attribute__((unused)) struct scope *scope, const struct node *node)

EXECUTOR(execute_text)
{
    return flow_of(emit_source(r, node->text, node->pos));
}

EXECUTOR(execute_print)
{
    return flow_of(emit_value(r, evaluate(r, scope, node->subject), node->pos));
}

EXECUTOR(execute_do)
{
    return flow_of(evaluate(r, scope, node->subject));
}

EXECUTOR(execute_set)
{
    struct value *value = evaluate(r, scope, node->subject);
    if (!value || !node->imported)
        return flow_of(assign(r, scope, node->target, value));
    scope_set(r, scope, (struct binding){ node->target->value, node->target->hash, value, .imported = true });
    return FLOW_NEXT;
}

EXECUTOR(execute_if)
{
    for (const struct node *branch = node->items; branch; branch = branch->next) {
        int verdict = branch->condition ? evaluate_truth(r, scope, branch->condition) : 1;
        if (verdict != 0)
            return verdict < 0 ? FLOW_FAILED : execute(r, scope, branch->body);
    }
    return FLOW_NEXT;
}

EXECUTOR(execute_with)
{
    struct scope *inner = scope_new(r, scope);
    for (const struct node *set = node->items; set; set = set->next)
        if (!assign(r, inner, set->target, evaluate(r, scope, set->subject)))
            return FLOW_FAILED;
    return execute(r, inner, node->body);
}

static struct value *param_value(struct render *r, struct scope *scope, const struct node *node)
{
    const struct template_host *host = r->host;
    const struct template_param *param = &r->top->params[node->index];
    struct value *value = NULL;
    if (host->param_value && host->param_value(host->self, param, &value, r->err) < 0)
        return fail_here(r);
    if (!value && node->subject && !(value = for_host(r, evaluate(r, scope, node->subject))))
        return NULL;
    r->pos = param->pos;
    if (host->param_bound && host->param_bound(host->self, param, &value, r->err) < 0)
        return fail_here(r);
    return value ? value : fail(r, "parameter '%s' has no value and no default", param->name);
}

EXECUTOR(execute_param)
{
    bool own =
        node->index < r->top->param_count && r->top->params[node->index].name == node->target->value->string.data;
    if (!own)
        return flow_of(fail(r, "only a class's own file can declare parameters; read another class's with param()"));
    return flow_of(assign(r, scope, node->target, param_value(r, scope, node)));
}

enum flow execute(struct render *r, struct scope *scope, const struct node *body)
{
    static enum flow (*const executors[])(struct render *, struct scope *, const struct node *) = {
        [NODE_TEXT] = execute_text,       [NODE_PRINT] = execute_print,     [NODE_DO] = execute_do,
        [NODE_SET] = execute_set,         [NODE_IF] = execute_if,           [NODE_FOR] = execute_for,
        [NODE_WITH] = execute_with,       [NODE_INCLUDE] = execute_include, [NODE_FROM] = execute_from,
        [NODE_EXTENDS] = execute_extends, [NODE_BLOCK] = execute_block,     [NODE_PARAM] = execute_param,
    };
    for (const struct node *node = body; node; node = node->next) {
        if (node->kind == NODE_BREAK || node->kind == NODE_CONTINUE)
            return node->kind == NODE_BREAK ? FLOW_BREAK : FLOW_CONTINUE;
        enum flow flow = deepen(r, node->pos) ? executors[node->kind](r, scope, node) : FLOW_FAILED;
        r->depth--;
        if (flow != FLOW_NEXT)
            return flow;
    }
    return FLOW_NEXT;
}

struct value *capture(struct render *r, struct scope *scope, const struct node *body, struct pos pos)
{
    struct mark mark = output_mark(r);
    return execute(r, scope, body) == FLOW_FAILED ? NULL : output_capture(r, mark, pos);
}
