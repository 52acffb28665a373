/* loop.c - for, and the variable `loop`. */
#include "master/template/interpret.h"

#include "master/template/builtin.h"

struct loop {
    const struct node *node;
    const struct scope *outer;
    struct value *source; /* may grow while the loop runs */
    struct value *kept;   /* those that passed the condition so far; without one, source itself */
    size_t tested, index, depth;
    struct scope *trial;   /* where the condition runs */
    struct value *changed; /* the last arguments of loop.changed */
};

static const struct object_type loop_type;

/* Whether there is an item number index. The condition runs as late as it can, since the body may affect it. */
static int reach(struct render *r, struct loop *loop, size_t index)
{
    while (loop->trial && value_count(loop->kept) <= index && loop->tested < value_count(loop->source)) {
        struct value *item = value_at(loop->source, loop->tested++);
        if (!assign(r, loop->trial, loop->node->target, item))
            return -1;
        int verdict = evaluate_truth(r, loop->trial, loop->node->condition);
        if (verdict < 0 || !(verdict ? append(r, loop->kept, item) : spend(r, 1)))
            return -1;
    }
    return index < value_count(loop->kept);
}

/* The map whose size must stay the same, if the loop is over one. */
static const struct value *walked_map(const struct value *value)
{
    const struct series *series = object_of(value, &series_type);
    value = series ? series->source : value;
    return value_is(value, VALUE_MAP) ? value : NULL;
}

static enum flow run_loop(struct render *r, const struct scope *outer, const struct node *node, struct value *subject,
                          size_t depth)
{
    static const struct value name = STATIC_NAME("loop");
    begin(r, node->subject->pos);
    struct loop *loop = NEW(r->arena, struct loop);
    struct value *items = items_of(r, subject), *variable = make_object(r, &loop_type, loop);
    if (!items)
        return FLOW_FAILED;
    *loop = (struct loop){ node, outer, items, node->condition ? make_list(r) : items, .depth = depth };
    loop->trial = node->condition ? scope_new(r, outer) : NULL;
    const struct value *map = walked_map(subject);
    size_t map_size = value_count(map);
    struct scope *scope = scope_new(r, outer);
    int more;
    for (; (more = reach(r, loop, loop->index)) > 0; loop->index++) {
        scope->count = 0;
        scope_set_named(r, scope, &name, variable);
        bool ready = spend(r, 2) && assign(r, scope, node->target, value_at(loop->kept, loop->index));
        enum flow flow = ready ? execute(r, scope, node->body) : FLOW_FAILED;
        if (flow == FLOW_FAILED || flow == FLOW_BREAK)
            return flow_of(flow == FLOW_BREAK);
        r->pos = node->subject->pos;
        if (value_count(map) != map_size)
            return flow_of(fail(r, "the map changed size during the loop; loop over a copy, made with |list"));
    }
    return more < 0 ? FLOW_FAILED : loop->index == 0 ? execute(r, scope, node->otherwise) : FLOW_NEXT;
}

enum flow execute_for(struct render *r, struct scope *scope, const struct node *node)
{
    return run_loop(r, scope, node, evaluate(r, scope, node->subject), 0);
}

static struct value *loop_call(struct render *r, void *self, const struct arguments *arguments)
{
    const struct loop *loop = self;
    if (!loop->node->recursive)
        return fail(r, "only a loop marked 'recursive' can be called");
    if (arguments->count != 1 || arguments->keywords)
        return fail(r, "loop() takes one argument, the items");
    struct pos from = r->pos;
    struct mark mark = output_mark(r);
    if (!enter_call(r))
        return NULL;
    bool failed = run_loop(r, loop->outer, loop->node, arguments->items[0], loop->depth + 1) == FLOW_FAILED;
    leave_call(r, failed, "recursive call of", "loop", from);
    return failed ? NULL : output_capture(r, mark, from);
}

BUILTIN(loop_cycle)
{
    const struct loop *loop = args[0]->object.self;
    size_t count = value_count(args[1]);
    return count ? value_at(args[1], loop->index % count) : fail(r, "loop.cycle needs items to cycle through");
}

BUILTIN(loop_changed)
{
    struct loop *loop = args[0]->object.self;
    int same = loop->changed ? equal(r, loop->changed, args[1]) : 0;
    loop->changed = args[1];
    return same < 0 ? NULL : make_bool(r, !same);
}

enum field { INDEX, INDEX0, FIRST, LAST, LENGTH, REVINDEX, REVINDEX0, DEPTH, DEPTH0, PREVITEM, NEXTITEM };

static struct value *loop_field(struct render *r, struct loop *loop, enum field field)
{
    bool needs_all = field == LENGTH || field == REVINDEX || field == REVINDEX0;
    struct pos pos = r->pos;
    if ((needs_all || field == LAST || field == NEXTITEM) && reach(r, loop, needs_all ? SIZE_MAX : loop->index + 1) < 0)
        return NULL;
    begin(r, pos);
    int64_t index = (int64_t)loop->index, length = (int64_t)value_count(loop->kept), depth = (int64_t)loop->depth;
    if (field == FIRST || field == LAST)
        return make_bool(r, field == FIRST ? index == 0 : index + 1 >= length);
    if (field == PREVITEM || field == NEXTITEM) {
        struct value *item = value_at(loop->kept, field == PREVITEM ? loop->index - 1 : loop->index + 1);
        return item ? item : make_undefined_because(r, "the loop has no item there");
    }
    const int64_t numbers[] = {
        [INDEX] = index + 1,
        [INDEX0] = index,
        [LENGTH] = length,
        [REVINDEX] = length - index,
        [REVINDEX0] = length - index - 1,
        [DEPTH] = depth + 1,
        [DEPTH0] = depth,
    };
    return make_int(r, numbers[field]);
}

static bool loop_attribute(struct render *r, void *self, const struct value *name, struct value **out)
{
    static const char *const fields[] = {
        [INDEX] = "index",   [INDEX0] = "index0",     [FIRST] = "first",         [LAST] = "last",
        [LENGTH] = "length", [REVINDEX] = "revindex", [REVINDEX0] = "revindex0", [DEPTH] = "depth",
        [DEPTH0] = "depth0", [PREVITEM] = "previtem", [NEXTITEM] = "nextitem",
    };
    static const struct builtin methods[] = {
        { "cycle", loop_cycle, "v*", { "loop" }, READS_SURFACE },
        { "changed", loop_changed, "v*", { "loop" }, READS_SURFACE },
        { 0 },
    };
    for (size_t field = 0; field < COUNT(fields); field++)
        if (streq(name->string.data, fields[field]))
            return (*out = loop_field(r, self, (enum field)field));
    const struct builtin *method = builtin_in(methods, name->string);
    if (method)
        *out = builtin_value(r, method, make_object(r, &loop_type, self));
    return true;
}

static const struct object_type loop_type = { "a loop", loop_attribute, loop_call };
