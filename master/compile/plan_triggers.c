/* plan_triggers.c - what a node's changes would set off: restarts, reloads and commands. */
#include "common/words.h"
#include "master/compile/plan_parts.h"
#include "states/graph.h"
#include "states/module.h"

enum { MAX_LISTED_TRIGGERS = 100 };

#define BIT(relation) (1U << (relation))
#define WATCHES (BIT(RELATION_WATCH) | BIT(RELATION_WATCH_ANY))
#define LISTENS BIT(RELATION_LISTEN)
#define ON_CHANGES (BIT(RELATION_ONCHANGES) | BIT(RELATION_ONCHANGES_ANY) | BIT(RELATION_PREREQ))
#define ON_FAILURE (BIT(RELATION_ONFAIL) | BIT(RELATION_ONFAIL_ALL))

struct spread {
    struct comparison *comparison;
    bool *changes; /* by state: whether it would report a change */
};

static bool has_edge(const struct vertex *vertex, unsigned relations)
{
    for (size_t i = 0; i < vertex->edge_count; i++)
        if (relations & BIT(vertex->edges[i].relation))
            return true;
    return false;
}

/* A map whose keys are the ids of the changing states that vertex has one of these relations to. */
static struct value *triggers_of(const struct spread *spread, const struct vertex *vertex, unsigned relations)
{
    struct value *ids = value_map(spread->comparison->arena);
    for (size_t i = 0; i < vertex->edge_count; i++) {
        const struct group *group = vertex->edges[i].group;
        for (size_t member = 0; relations & BIT(vertex->edges[i].relation) && member < group->count; member++)
            if (spread->changes[group->members[member]->index] && value_count(ids) < MAX_LISTED_TRIGGERS)
                map_set_bool(ids, state_shown_id(group->members[member]->state), true);
    }
    return ids;
}

static bool flag(const struct state *state, const char *name)
{
    return map_get(state->args, name) && template_truth(map_get(state->args, name));
}

/* What the state does when one that it watches has changed, or NULL. */
static const char *reaction_of(const struct state *state)
{
    const struct state_type *type = state_type_find(state->function);
    if (!type || !type->reacts || streq(state->function, "service.dead"))
        return NULL;
    if (streq(state->function, "service.running"))
        return flag(state, "reload") && !flag(state, "full_restart") ? "reload" : "restart";
    return starts_with(state->function, "mount.") ? "remount" : "run";
}

static void note_reaction(const struct spread *spread, const struct state *state, const char *action,
                          const struct value *triggers)
{
    struct arena *arena = spread->comparison->arena;
    struct value *record = plan_record(arena, "triggered"), *by = value_list(arena);
    map_set_text(record, "action", action);
    map_set_text(record, "id", state_shown_id(state));
    map_set_text(record, "function", state->function);
    map_set_text(record, "name", state_shown_name(state));
    FOR_EACH_ENTRY(id, yes, triggers)
        list_add(by, id);
    map_set(record, "by", by);
    map_set_bool(record, "guarded",
                 map_get(state->args, "onlyif") || map_get(state->args, "unless") || map_get(state->args, "creates"));
    plan_note_record(spread->comparison, record);
}

static bool waits(const struct state *state)
{
    return starts_with(state->function, "cmd.wait") || streq(state->function, "cmd.watch");
}

/* The states before it have had their turn. */
static void take_turn(const struct spread *spread, const struct vertex *vertex)
{
    const struct state *state = vertex->state;
    bool *changes = &spread->changes[vertex->index], gated = has_edge(vertex, ON_CHANGES);
    *changes &= !waits(state);
    if (vertex->edge_count == 0)
        return;
    const struct value *opened = triggers_of(spread, vertex, ON_CHANGES),
                       *watched = triggers_of(spread, vertex, WATCHES);
    if (has_edge(vertex, ON_FAILURE) || (gated && value_count(opened) == 0)) {
        *changes = false;
    } else if (value_count(watched) > 0 && reaction_of(state)) {
        *changes = true;
        note_reaction(spread, state, reaction_of(state), watched);
    } else if (gated && !waits(state)) {
        const struct state_type *type = state_type_find(state->function);
        *changes = true;
        note_reaction(spread, state, type && type->action ? "run" : "apply", opened);
    }
}

static void spread_changes(const struct spread *spread)
{
    struct comparison *comparison = spread->comparison;
    const struct graph *graph;
    struct error ignored; /* the compile has checked this graph */
    if (graph_build(comparison->arena, &comparison->sides[NEW].catalog, &graph, &ignored) < 0)
        return;
    for (size_t i = 0; i < graph->count; i++)
        take_turn(spread, graph->order[i]);
    for (size_t i = 0; i < graph->count; i++) {
        const struct vertex *vertex = graph->order[i];
        const struct value *heard = has_edge(vertex, LISTENS) ? triggers_of(spread, vertex, LISTENS) : NULL;
        if (value_count(heard) > 0 && reaction_of(vertex->state))
            note_reaction(spread, vertex->state, reaction_of(vertex->state), heard);
    }
}

/* These say how a state goes about its work, so a host that is as declared stays as it is when they change. */
static bool is_only_manner(const char *argument)
{
    static const char *const names[] = { "backup",   "check_cmd",    "failhard",  "full_restart", "init_delay",
                                         "makedirs", "no_block",     "parallel",  "refresh",      "reload",
                                         "retry",    "show_changes", "show_diff", "skip_verify",  "timeout",
                                         "tmp_dir",  "tmp_ext",      "wait" };
    return WORD_IN(argument, names) || argument_is_quiet(argument);
}

static bool changes_the_host(const struct delta *delta)
{
    const struct state *old = delta->sides[OLD].state, *new = delta->sides[NEW].state;
    if (!new || delta->quiet)
        return false;
    bool changes =
        !old || delta->content_count > 0 || !streq(old->name, new->name) || !streq(old->function, new->function);
    FOR_EACH_ITEM(name, delta->arguments)
        changes |= !is_only_manner(value_text(name));
    return changes;
}

/* The outcome depends on the declarations and on which states change, so nodes that differ in content share it. */
void note_triggers(struct comparison *comparison)
{
    const struct compilation *work = &comparison->sides[NEW];
    struct spread spread = { comparison, NEW_ARRAY(comparison->arena, bool, work->catalog.state_count) };
    AUTO_BUF struct buf key = { 0 };
    for (const struct delta *delta = comparison->deltas; delta && delta < comparison->deltas + comparison->delta_count;
         delta++) {
        if (!changes_the_host(delta))
            continue;
        uint32_t index = (uint32_t)(delta->sides[NEW].state - work->catalog.states);
        spread.changes[index] = true;
        buf_add(&key, &index, sizeof index);
    }
    if (key.length == 0)
        return;
    for (size_t i = 0; i < work->program.count; i++)
        buf_add(&key, &work->program.units[i]->identity, sizeof(struct digest));
    struct digest digest = digest_bytes(buf_bytes(&key));
    struct bytes known;
    if (plan_recall(comparison, BYTES(digest), &known)) {
        struct noted *const *earlier = (const void *)known.data;
        for (size_t i = 0; i < known.length / sizeof(*earlier); i++)
            plan_share(comparison, earlier[i]);
        return;
    }
    size_t first = comparison->found_count;
    spread_changes(&spread);
    plan_remember(comparison, BYTES(digest),
                  (struct bytes){ (const char *)(comparison->found + first),
                                  (comparison->found_count - first) * sizeof(void *) });
}
