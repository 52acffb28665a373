/* graph.c - turns requisites into edges. order.c sorts the result. */
#include "states/graph.h"

#include "states/bind.h"
#include "states/order.h"
#include "states/runas.h"
#include "states/target_index.h"

/* As in Salt, a state without an order argument counts as 10000 and up. */
#define RANK_WRITTEN 10000
#define RANK_LAST ((int64_t)1 << 40)
#define MAX_INHERITANCES 1000000

/* The groups of one target: the states that it names, and for each relation those that name it. */
struct target {
    struct group *named, *namers[RELATION_COUNT];
};

struct builder {
    struct arena *arena;
    const struct catalog *catalog;
    bool only_use;
    struct sink *sink; /* or NULL */
    struct vertex *vertices;
    struct target_index *index; /* made on first need */
    struct target *targets;     /* by the number of the match */
    size_t target_count;
    struct group **groups;
    size_t group_count;
};

static struct group *group_new(struct builder *builder)
{
    struct group *group = NEW(builder->arena, struct group);
    group->index = builder->group_count;
    PUSH(builder->arena, builder->groups, builder->group_count, group);
    return group;
}

static void add_edge(struct builder *builder, struct vertex *from, enum relation relation, const struct group *to)
{
    PUSH(builder->arena, from->edges, from->edge_count, (struct edge){ relation, to });
}

static struct target *target_of(struct builder *builder, const struct match *match)
{
    if (match->number == builder->target_count) {
        struct group *named = group_new(builder);
        for (size_t i = 0; i < match->count; i++)
            PUSH(builder->arena, named->members, named->count, &builder->vertices[match->indexes[i]]);
        PUSH(builder->arena, builder->targets, builder->target_count, (struct target){ named });
    }
    return &builder->targets[match->number];
}

static void connect(struct builder *builder, struct vertex *vertex, const struct requisite *requisite,
                    struct target *target)
{
    if (requisite->outward)
        add_edge(builder, vertex, requisite->outward, target->named);
    if (!requisite->inward)
        return;
    struct group **namers = &target->namers[requisite->inward];
    if (!*namers) {
        *namers = group_new(builder);
        for (size_t i = 0; i < target->named->count; i++)
            add_edge(builder, target->named->members[i], requisite->inward, *namers);
    }
    PUSH(builder->arena, (*namers)->members, (*namers)->count, vertex);
}

static bool has_relation(const struct requisite *requisite, enum relation relation)
{
    return requisite->outward == relation || requisite->inward == relation;
}

/* kind is NULL for a bare id. */
static int link_target(struct builder *builder, struct vertex *vertex, const struct requisite *requisite,
                       const struct value *kind, const struct value *name, struct error *err)
{
    const char *module = kind ? value_text(kind) : "id", *pattern = arg_text(builder->arena, name);
    struct pos pos = name->pos.line ? name->pos : vertex->state->pos;
    if (!module || !pattern)
        return error_at(err, pos, "each item of '%s' must be an id, 'MODULE: ID' or 'sls: CLASS'", requisite->name);
    if (!builder->index)
        builder->index = target_index_new(builder->arena, builder->catalog);
    const struct match *match;
    if (target_match(builder->index, module, pattern, &match, err) < 0)
        return error_locate(err, pos);
    struct target *target = target_of(builder, match); /* of every match, since they are numbered */
    if (!match->found && !has_relation(requisite, RELATION_AFTER)) {
        if (name->secret || (kind && kind->secret))
            return error_at(err, pos, "%s: no state matches " WITHHELD, requisite->name);
        return error_at(err, pos, "%s: no state matches '%s%s%s'%s", requisite->name, kind ? module : "",
                        kind ? ": " : "", pattern, target_hint(builder->index, module, pattern));
    }
    connect(builder, vertex, requisite, target);
    return 0;
}

static int link_item(struct builder *builder, struct vertex *vertex, const struct requisite *requisite,
                     const struct value *item, struct error *err)
{
    if (item->type != VALUE_MAP)
        return link_target(builder, vertex, requisite, NULL, item, err);
    FOR_EACH_ENTRY(kind, name, item)
        if (link_target(builder, vertex, requisite, kind, name, err) < 0)
            return -1;
    return 0;
}

static int link_state(struct builder *builder, struct vertex *vertex, struct error *err)
{
    FOR_EACH_ENTRY(key, items, vertex->state->args) {
        const struct requisite *requisite = value_text(key) ? requisite_find(value_text(key)) : NULL;
        if (!requisite || items->type == VALUE_NULL || (builder->only_use && !has_relation(requisite, RELATION_USE)))
            continue;
        bool many = items->type == VALUE_LIST;
        for (size_t i = 0; i < (many ? value_count(items) : 1); i++)
            if (link_item(builder, vertex, requisite, many ? value_at(items, i) : items, err) < 0 &&
                tolerate(builder->sink, err) < 0)
                return -1;
    }
    return 0;
}

static int link_all(struct builder *builder, struct error *err)
{
    const struct catalog *catalog = builder->catalog;
    builder->vertices = NEW_ARRAY(builder->arena, struct vertex, catalog->state_count);
    for (size_t i = 0; i < catalog->state_count; i++)
        builder->vertices[i] = (struct vertex){ .index = i, .state = &catalog->states[i] };
    for (size_t i = 0; i < catalog->state_count; i++)
        if (link_state(builder, &builder->vertices[i], err) < 0)
            return -1;
    return 0;
}

static int rank_state(struct vertex *vertex, struct error *err)
{
    const struct value *order = map_get(vertex->state->args, "order");
    const char *word = value_text(order) ? value_text(order) : "";
    if (!order || order->type == VALUE_NULL)
        vertex->rank = RANK_WRITTEN + (int64_t)vertex->index;
    else if (streq(word, "first") || streq(word, "last"))
        vertex->rank = streq(word, "first") ? 0 : RANK_LAST;
    else if (order->type == VALUE_INT && order->integer >= INT32_MIN && order->integer <= INT32_MAX)
        vertex->rank = order->integer + (order->integer < 0 ? RANK_LAST : 0);
    else
        return error_at(err, order->pos.line ? order->pos : vertex->state->pos,
                        "'order' must be an integer, first or last");
    return 0;
}

static int check_listener(const struct vertex *vertex, struct error *err)
{
    for (size_t i = 0; i < vertex->edge_count; i++) {
        const struct state *state = vertex->state;
        const struct state_type *type =
            vertex->edges[i].relation == RELATION_LISTEN ? state_type_find(state->function) : NULL;
        if (type && !type->reacts)
            return error_at(err, state->pos, "'%s' cannot listen: a %s has nothing to do when another state changes",
                            state_shown_id(state), state->function);
    }
    return 0;
}

static int build(struct arena *arena, const struct catalog *catalog, struct sink *sink, const struct graph **out,
                 struct error *err)
{
    struct builder builder = { .arena = arena, .catalog = catalog, .sink = sink };
    if (link_all(&builder, err) < 0)
        return -1;
    for (size_t i = 0; i < catalog->state_count; i++)
        if ((rank_state(&builder.vertices[i], err) < 0 || check_listener(&builder.vertices[i], err) < 0) &&
            tolerate(sink, err) < 0)
            return -1;
    for (size_t i = 0; i < builder.group_count; i++)
        order_by_rank(builder.groups[i]->members, builder.groups[i]->count);
    struct graph *graph = NEW(arena, struct graph);
    *graph = (struct graph){ .count = catalog->state_count, .group_count = builder.group_count };
    if (order_vertices(arena, builder.vertices, graph, err) < 0)
        return -1;
    *out = graph;
    return 0;
}

int graph_build(struct arena *arena, const struct catalog *catalog, const struct graph **out, struct error *err)
{
    return build(arena, catalog, NULL, out, err);
}

int graph_check(const struct catalog *catalog, struct sink *sink, struct error *err)
{
    AUTO_ARENA struct arena *scratch = arena_new();
    const struct graph *graph;
    return build(scratch, catalog, sink, &graph, err);
}

static bool is_inherited(const struct state_type *type, const char *name)
{
    return name && !streq(name, "name") &&
           (streq(name, "retry") || args_find(control_args, name) ||
            (type && (args_find(type->args, name) || args_find(runas_args_of(type), name))));
}

/* The state's arguments without use and use_in, then those that it gains; NULL if it has nothing to do with them. */
static struct value *inherit(struct arena *arena, const struct vertex *vertex, size_t *work, unsigned *secrecy)
{
    const struct state *state = vertex->state;
    if (vertex->edge_count == 0 && !map_get(state->args, "use") && !map_get(state->args, "use_in"))
        return NULL;
    struct value *args = value_map(arena);
    FOR_EACH_ENTRY(key, item, state->args)
        map_put(args, key, item);
    map_remove(args, value_string(arena, "use"));
    map_remove(args, value_string(arena, "use_in"));
    const struct state_type *type = state_type_find(state->function);
    for (const struct edge *edge = vertex->edges; edge && edge < vertex->edges + vertex->edge_count; edge++) {
        for (size_t i = 0; i < edge->group->count && ++*work <= MAX_INHERITANCES; i++) {
            FOR_EACH_ENTRY(key, item, edge->group->members[i]->state->args) {
                if (map_find(args, key) || !is_inherited(type, value_text(key)))
                    continue;
                map_put(args, key, item);
                *secrecy |= value_has_secret(item) ? SECRET_BODY : 0;
            }
        }
    }
    return args;
}

int graph_inherit(struct arena *arena, struct state *states, size_t count, const struct value *classes,
                  struct error *err)
{
    AUTO_ARENA struct arena *scratch = arena_new();
    const struct catalog catalog = { .states = states, .state_count = count, .classes = classes };
    struct builder builder = { .arena = scratch, .catalog = &catalog, .only_use = true };
    if (link_all(&builder, err) < 0)
        return -1;
    /* Only what was written is passed on, so nothing is stored until all have inherited. */
    struct value **args = NEW_ARRAY(scratch, struct value *, count);
    for (size_t i = 0, work = 0; i < count; i++) {
        args[i] = inherit(arena, &builder.vertices[i], &work, &states[i].secrecy);
        if (work > MAX_INHERITANCES)
            return error_at(err, states[i].pos, "use: more than %d pairs of states", MAX_INHERITANCES);
    }
    for (size_t i = 0; i < count; i++)
        if (args[i])
            states[i].args = value_freeze(args[i]);
    return 0;
}
