#include "common/view.h"

#include <assert.h>

struct view {
    struct arena *arena;
    struct trace *trace;
};

static uint32_t tick(const struct trace *trace)
{
    return trace->clock ? ++*trace->clock : 0;
}

static struct value *fetch(void *self, const struct value *key)
{
    struct view *view = self;
    const struct value *source = view->trace->seen;
    struct trace *child = NEW(view->arena, struct trace);
    child->key = key;
    child->clock = view->trace->clock;
    child->ordered = view->trace->ordered;
    child->fetched_at = tick(child);
    child->next = view->trace->children;
    view->trace->children = child;
    const struct value *item =
        source->type == VALUE_MAP ? map_find(source, key) : value_at(source, (size_t)key->integer);
    return view_open(view->arena, item, child);
}

static const struct value *shape(void *self)
{
    struct view *view = self;
    if (!view->trace->listed)
        view->trace->listed_at = tick(view->trace);
    view->trace->listed = true;
    return view->trace->seen;
}

struct value *view_open(struct arena *arena, const struct value *frozen, struct trace *trace)
{
    static const struct lazy_source source = { fetch, shape };
    trace->seen = frozen;
    if (!value_is_container(frozen))
        return (struct value *)frozen;
    assert(frozen->frozen);
    struct view *view = NEW(arena, struct view);
    *view = (struct view){ arena, trace };
    struct value *value = value_lazy(arena, frozen->type, &source, view);
    value->pos = frozen->pos;
    value->tuple = frozen->tuple;
    value->ordered = trace->ordered;
    value->secret = frozen->secret;
    return value;
}
