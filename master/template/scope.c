/* scope.c - variables. A name is sought in the scopes, then in the host's variables, then among the globals. */
#include "master/template/interpret.h"

#include "master/template/builtin.h"

enum { BINDINGS_PER_STEP = 16, SCOPES_PER_STEP = 4 };

struct scope *scope_new(struct render *r, const struct scope *parent)
{
    struct scope *scope = NEW(r->arena, struct scope);
    if (parent)
        *scope = (struct scope){ parent, parent->page, parent->file };
    return scope;
}

const struct binding *scope_find(struct render *r, const struct scope *scope, const struct value *name, size_t hash)
{
    r->steps += scope->count / BINDINGS_PER_STEP;
    for (size_t i = 0; i < scope->count; i++)
        if (scope->bindings[i].hash == hash && bytes_equal(scope->bindings[i].name->string, name->string))
            return &scope->bindings[i];
    return NULL;
}

void scope_set(struct render *r, struct scope *scope, struct binding binding)
{
    struct binding *known = (struct binding *)scope_find(r, scope, binding.name, binding.hash);
    if (known)
        *known = binding;
    else
        PUSH(r->arena, scope->bindings, scope->count, binding);
}

void scope_set_named(struct render *r, struct scope *scope, const struct value *name, struct value *value)
{
    scope_set(r, scope, (struct binding){ name, hash_bytes(name->string), value });
}

/* Inner bindings come first, so scope_find meets them before those they hide. */
struct scope *scope_snapshot(struct render *r, const struct scope *scope)
{
    struct scope *snapshot = scope_new(r, NULL);
    for (; scope; scope = scope->parent)
        for (size_t i = 0; i < scope->count; i++)
            PUSH(r->arena, snapshot->bindings, snapshot->count, scope->bindings[i]);
    return snapshot;
}

struct value *scope_lookup(struct render *r, const struct scope *scope, const struct node *name)
{
    const struct scope *each = scope;
    size_t hops = 0;
    do {
        const struct binding *binding = scope_find(r, each, name->value, name->hash);
        if (binding)
            return binding->value;
        r->steps += ++hops % SCOPES_PER_STEP == 0;
    } while ((each = each->parent));
    struct value *value = map_find(r->variables, name->value);
    if (value)
        return value;
    begin(r, name->pos);
    const struct builtin *global = builtin_find(BUILTIN_GLOBAL, name->value->string);
    if (global)
        return builtin_value(r, global, NULL);
    if (streq(name->value->string.data, "self"))
        return page_self(r, scope);
    value = location_variable(r, scope->file, name->value->string.data);
    return value ? value : make_undefined(r, NULL, name->value);
}

static bool unpack(struct render *r, struct scope *scope, const struct node *target, struct value *value)
{
    size_t count = 0, index = 0;
    for (const struct node *name = target->items; name; name = name->next)
        count++;
    begin(r, target->pos);
    const struct value *items = items_of(r, value);
    if (!items)
        return false;
    if (value_count(items) != count)
        return fail(r, "cannot unpack %zu values into %zu names", value_count(items), count);
    for (const struct node *name = target->items; name; name = name->next)
        if (!assign(r, scope, name, value_at(items, index++)))
            return false;
    return true;
}

bool assign(struct render *r, struct scope *scope, const struct node *target, struct value *value)
{
    if (!value)
        return false;
    if (target->kind == NODE_TUPLE)
        return unpack(r, scope, target, value);
    if (target->kind == NODE_NAME) {
        scope_set(r, scope, (struct binding){ target->value, target->hash, value });
        return true;
    }
    struct value *attributes = object_of(scope_lookup(r, scope, target->subject), &namespace_type);
    begin(r, target->pos);
    if (!attributes)
        return fail(r, "only a namespace has attributes to set; for a map, use {%% do map.update(...) %%}");
    return store(r, attributes, target->value, value);
}
