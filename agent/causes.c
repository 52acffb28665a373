#include "agent/causes.h"

#include "common/fileio.h"
#include "common/msgpack.h"
#include "proto/enrolment.h"
#include "states/graph.h"
#include "states/module.h"

enum { MEMORY_FORMAT = 1 };
#define MEMORY_FILE "enforced"
#define MEMORY_LIMIT MIB(128)

/* What is remembered of one state. */
struct memory {
    struct secret definition; /* all zero if the host may match none */
    uint8_t owed;             /* it was set off by another state, and has yet to succeed */
};

struct causes {
    struct arena *arena;
    struct secret key;
    struct value *before, *after; /* memories, by the keyed digest of the state's names */
    enum status *statuses;        /* by the state's index */
    unsigned *seen;               /* by group: a bit for each status among its members, once it was asked for */
};

static void wipe_key(void *causes)
{
    secret_wipe(&((struct causes *)causes)->key);
}

static struct secret keyed(const struct causes *causes, struct digest digest)
{
    return secret_derive(&causes->key, BYTES(digest));
}

static const struct value *identity_of(const struct causes *causes, const struct state *state)
{
    const struct bytes names[] = { bytes_of(state->id), bytes_of(state->function), bytes_of(state->name) };
    struct secret identity = keyed(causes, digest_of_fields(names, COUNT(names)));
    return value_binary(causes->arena, BYTES(identity));
}

/* Requisites do not count: they say when a state runs, not what it asks for. */
static struct secret definition_of(const struct causes *causes, const struct state *state)
{
    struct hasher hasher;
    hasher_start(&hasher);
    FOR_EACH_ENTRY(key, argument, state->args) {
        if (value_text(key) && requisite_find(value_text(key)))
            continue;
        struct digest pair[] = { digest_value(key), digest_value(argument) };
        hasher_add(&hasher, BYTES(pair));
    }
    for (const struct content *content = state->contents; content < state->contents + state->content_count; content++) {
        hasher_add_field(&hasher, bytes_of(content->name));
        hasher_add(&hasher, BYTES(content->digest));
        hasher_add(&hasher, BYTES(content->executable));
    }
    return keyed(causes, hasher_finish(&hasher));
}

static bool group_has(struct causes *causes, const struct group *group, enum status status)
{
    unsigned *seen = &causes->seen[group->index];
    if (!*seen)
        for (size_t i = 0; i < group->count; i++)
            *seen |= 1U << causes->statuses[group->members[i]->index];
    return *seen & 1U << status;
}

static bool was_set_off(struct causes *causes, const struct vertex *vertex)
{
    for (const struct edge *edge = vertex->edges; edge < vertex->edges + vertex->edge_count; edge++) {
        switch (edge->relation) {
        case RELATION_WATCH:
        case RELATION_WATCH_ANY:
            if (state_type_find(vertex->state->function)->reacts && group_has(causes, edge->group, STATUS_CHANGED))
                return true;
            break;
        case RELATION_ONCHANGES:
        case RELATION_ONCHANGES_ANY:
        case RELATION_ONFAIL:
        case RELATION_ONFAIL_ALL:
        case RELATION_PREREQ:
            return true; /* it runs for no other reason */
        default:
            break;
        }
    }
    return false;
}

/* With a guard, a command runs because of what it finds on the host, as any other state does. */
static bool acts_on_every_run(const struct state *state)
{
    static const char *const guards[] = { "onlyif", "unless", "creates", "stateful" };
    for (size_t i = 0; i < COUNT(guards); i++)
        if (map_get(state->args, guards[i]))
            return false;
    const struct state_type *type = state_type_find(state->function);
    return type && type->insatiable;
}

static enum cause judge(struct causes *causes, const struct vertex *vertex)
{
    const struct value *identity = identity_of(causes, vertex->state), *known = map_find(causes->before, identity);
    struct memory old = { 0 }, new = { definition_of(causes, vertex->state) };
    if (value_is(known, VALUE_STRING) && known->string.length == sizeof old)
        memcpy(&old, known->string.data, sizeof old);
    bool same = bytes_equal(BYTES(old.definition), BYTES(new.definition));
    bool set_off = old.owed || was_set_off(causes, vertex);

    /* A failure may leave the host between two definitions. A state that was skipped has left it as it was. */
    enum status status = causes->statuses[vertex->index];
    if (status == STATUS_SKIPPED)
        new.definition = old.definition;
    else if (status == STATUS_FAILED && !same)
        new.definition = (struct secret){ 0 };
    new.owed = set_off && (status == STATUS_SKIPPED || status == STATUS_FAILED);
    map_put(causes->after, identity, value_binary(causes->arena, BYTES(new)));

    if (!same)
        return CAUSE_CATALOG;
    if (set_off)
        return CAUSE_REQUISITE;
    return acts_on_every_run(vertex->state) ? CAUSE_ALWAYS : CAUSE_DRIFT;
}

static struct value *recall(struct arena *arena, int state_dir)
{
    AUTO_BUF struct buf packed = { 0 };
    struct value *record;
    struct error ignored;
    if (file_read(state_dir, MEMORY_FILE, MEMORY_LIMIT, &packed, &ignored) < 0 ||
        msgpack_read_record(arena, buf_bytes(&packed), MEMORY_FILE, MEMORY_FORMAT, &record, &ignored) < 0 ||
        !value_is(map_get(record, "states"), VALUE_MAP))
        return value_map(arena);
    return map_get(record, "states");
}

struct causes *causes_assign(struct arena *arena, int state_dir, const struct catalog *catalog, bool partial,
                             struct result *results, size_t count)
{
    struct causes *causes = NEW(arena, struct causes);
    const struct graph *graph;
    struct error ignored;
    arena_defer(arena, wipe_key, causes);
    AUTO_CLOSE int keys = dir_ensure(state_dir, KEYS_FOLDER, &ignored);
    if (keys < 0 || secret_load(keys, MEMORY_FILE, true, &causes->key, &ignored) < 0 ||
        graph_build(arena, catalog, &graph, &ignored) < 0 || count < graph->count)
        return NULL;
    causes->arena = arena;
    causes->before = recall(arena, state_dir);
    causes->after = partial ? value_copy(arena, causes->before) : value_map(arena);
    causes->statuses = NEW_ARRAY(arena, enum status, graph->count);
    causes->seen = NEW_ARRAY(arena, unsigned, graph->group_count);

    /* Results come in the graph's order, and after them those of the states that listened. */
    for (size_t i = 0; i < graph->count; i++)
        causes->statuses[graph->order[i]->index] = results[i].status;
    for (size_t i = 0; i < count; i++) {
        enum cause cause = i < graph->count ? judge(causes, graph->order[i]) : CAUSE_REQUISITE;
        results[i].cause = results[i].status == STATUS_CHANGED ? cause : CAUSE_UNKNOWN;
    }
    return causes;
}

int causes_keep(const struct causes *causes, int state_dir, struct error *err)
{
    if (!causes || value_equal(causes->before, causes->after))
        return 0;
    struct value *record = msgpack_record(causes->arena, MEMORY_FORMAT);
    map_set(record, "states", causes->after);
    return file_replace(state_dir, MEMORY_FILE, msgpack_bytes(causes->arena, record), err);
}
