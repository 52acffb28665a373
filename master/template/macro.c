/* macro.c - macros, and the bodies of call blocks, which are macros named caller. */
#include "master/template/interpret.h"

struct macro {
    const struct node *node;
    const struct scope *scope; /* where it was defined */
};

static const struct value varargs_name = STATIC_NAME("varargs"), kwargs_name = STATIC_NAME("kwargs"),
                          caller_name = STATIC_NAME("caller");

/* Binds what no parameter took. */
static bool bind_rest(struct render *r, struct scope *scope, const struct node *macro,
                      const struct arguments *arguments, size_t taken)
{
    const char *name = macro->value->string.data;
    if (macro->specials & USES_CALLER) {
        struct value *caller = arguments->keywords ? map_remove(arguments->keywords, &caller_name) : NULL;
        scope_set_named(r, scope, &caller_name, caller ? caller : make_undefined_because(r, "the macro has no caller"));
    }
    if (macro->specials & USES_KWARGS)
        scope_set_named(r, scope, &kwargs_name, arguments->keywords ? arguments->keywords : make_map(r));
    else if (value_count(arguments->keywords))
        return fail(r, "macro '%s' takes no argument %s, or has it already", name,
                    quoted(r, value_key_at(arguments->keywords, 0)));
    if (!(macro->specials & USES_VARARGS))
        return arguments->count <= taken ||
               fail(r, "macro '%s' takes at most %zu arguments, not %zu", name, taken, arguments->count);
    struct value *rest = make_tuple(r);
    for (size_t i = taken; i < arguments->count; i++)
        list_add(rest, arguments->items[i]);
    scope_set_named(r, scope, &varargs_name, rest);
    return true;
}

static bool bind_arguments(struct render *r, struct scope *scope, const struct node *macro, struct arguments arguments)
{
    if (arguments.keywords && !(arguments.keywords = make_copy(r, arguments.keywords)))
        return false;
    size_t index = 0;
    for (const struct node *parameter = macro->items; parameter; parameter = parameter->next) {
        struct value *value = index < arguments.count ? arguments.items[index]
                              : arguments.keywords    ? map_remove(arguments.keywords, parameter->value)
                                                      : NULL;
        if (!value && !parameter->operand)
            value = make_undefined(r, NULL, parameter->value);
        if (value)
            assign(r, scope, parameter, value);
        index++;
    }
    return bind_rest(r, scope, macro, &arguments, index);
}

/* A default may use the other parameters. */
static bool bind_defaults(struct render *r, struct scope *scope, const struct node *macro)
{
    for (const struct node *parameter = macro->items; parameter; parameter = parameter->next)
        if (parameter->operand && !scope_find(r, scope, parameter->value, parameter->hash) &&
            !assign(r, scope, parameter, evaluate(r, scope, parameter->operand)))
            return false;
    return true;
}

static struct value *macro_call(struct render *r, void *self, const struct arguments *arguments)
{
    const struct macro *macro = self;
    const struct node *node = macro->node;
    struct pos from = r->pos;
    struct scope *scope = scope_new(r, macro->scope);
    if (!bind_arguments(r, scope, node, *arguments) || !enter_call(r))
        return NULL;
    struct value *text = bind_defaults(r, scope, node) ? capture(r, scope, node->body, from) : NULL;
    leave_call(r, !text, "macro", node->value->string.data, from);
    return text;
}

static bool macro_attribute(struct render *r, void *self, const struct value *name, struct value **out)
{
    const struct node *node = ((const struct macro *)self)->node;
    const char *text = name->string.data;
    unsigned special = streq(text, "catch_varargs")  ? USES_VARARGS
                       : streq(text, "catch_kwargs") ? USES_KWARGS
                       : streq(text, "caller")       ? USES_CALLER
                                                     : 0;
    if (special) {
        *out = make_bool(r, node->specials & special);
    } else if (streq(text, "name")) {
        *out = node->value;
    } else if (streq(text, "arguments")) {
        *out = make_tuple(r);
        for (const struct node *parameter = node->items; parameter; parameter = parameter->next)
            list_add(*out, parameter->value);
    }
    return true;
}

struct value *evaluate_macro(struct render *r, struct scope *scope, const struct node *node)
{
    static const struct object_type type = { "a macro", macro_attribute, macro_call };
    struct macro *macro = NEW(r->arena, struct macro);
    *macro = (struct macro){ node, scope };
    return make_object(r, &type, macro);
}
