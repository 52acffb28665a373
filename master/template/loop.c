/* loop.c - for, and the variable `loop`. */
#include "master/template/interpret.h"

#include "master/template/builtin.h"

struct loop {
    const struct node *node;
    const struct scope *outer;
    struct value *source;  /* a list, which may grow while the loop runs, or a map, which may not */
    enum series_kind part; /* of a map's entries */
    size_t map_size;
    struct value *kept; /* the items so far; for a list without a condition, source itself */
    size_t tested, index, depth;
    struct scope *trial;   /* where the condition runs */
    struct value *changed; /* the last arguments of loop.changed */
};

static const struct object_type loop_type;

static int passes(struct render *r, const struct loop *loop, struct value *item)
{
    if (!loop->trial)
        return item ? 1 : -1;
    return assign(r, loop->trial, loop->node->target, item) ? evaluate_truth(r, loop->trial, loop->node->condition)
                                                            : -1;
}

/* Whether there is an item number index. Each is fetched and tested as late as can be, since the body may affect it. */
static int reach(struct render *r, struct loop *loop, size_t index)
{
    bool map = loop->source->type == VALUE_MAP;
    while (loop->kept != loop->source && value_count(loop->kept) <= index) {
        begin(r, loop->node->subject->pos);
        if (map && value_count(loop->source) != loop->map_size)
            return error_at(r->err, r->pos, "the map changed size during the loop; loop over a copy, made with |list");
        if (loop->tested >= value_count(loop->source))
            break;
        struct value *item =
            map ? entry_part(r, loop->source, loop->tested, loop->part) : value_at(loop->source, loop->tested);
        loop->tested++;
        int verdict = passes(r, loop, item);
        if (verdict < 0 || !(verdict ? append(r, loop->kept, item) : spend(r, 1)))
            return -1;
    }
    return index < value_count(loop->kept);
}

static struct loop *loop_new(struct render *r, const struct scope *outer, const struct node *node,
                             struct value *subject)
{
    const struct series *series = object_of(subject, &series_type);
    bool view = series && series->items->type == VALUE_MAP;
    struct value *source = view ? series->items : value_is(subject, VALUE_MAP) ? subject : items_of(r, subject);
    if (!source)
        return NULL;
    struct loop *loop = NEW(r->arena, struct loop);
    *loop = (struct loop){ node, outer, source, view ? series->kind : SERIES_KEYS, value_count(source) };
    loop->kept = node->condition || source->type == VALUE_MAP ? make_list(r) : source;
    loop->trial = node->condition ? scope_new(r, outer) : NULL;
    return loop;
}

static enum flow run_loop(struct render *r, const struct scope *outer, const struct node *node, struct value *subject,
                          size_t depth)
{
    static const struct value name = STATIC_NAME("loop");
    begin(r, node->subject->pos);
    struct loop *loop = loop_new(r, outer, node, subject);
    if (!loop)
        return FLOW_FAILED;
    loop->depth = depth;
    struct binding variable = { &name, hash_bytes(name.string), make_object(r, &loop_type, loop) };
    struct scope *scope = scope_new(r, outer);
    bool completed = false; /* Jinja runs the else unless some round reached the end of the body */
    int more;
    for (; (more = reach(r, loop, loop->index)) > 0; loop->index++) {
        scope->count = 0;
        scope_set(r, scope, variable);
        bool ready = spend(r, 2) && assign(r, scope, node->target, value_at(loop->kept, loop->index));
        enum flow flow = ready ? execute(r, scope, node->body) : FLOW_FAILED;
        if (flow == FLOW_FAILED)
            return FLOW_FAILED;
        if (flow == FLOW_BREAK)
            break;
        completed |= flow == FLOW_NEXT;
    }
    if (more < 0 || completed || !node->otherwise)
        return flow_of(more >= 0);
    return execute(r, scope_new(r, outer), node->otherwise);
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
    bool secret = r->secret; /* a format may be reading this field, and the condition begins operations of its own */
    if ((needs_all || field == LAST || field == NEXTITEM) && reach(r, loop, needs_all ? SIZE_MAX : loop->index + 1) < 0)
        return NULL;
    r->pos = pos;
    r->secret = secret;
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
