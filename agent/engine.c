/* engine.c - takes the states in the graph's order, and decides from its requisites whether each one runs. */
#include "agent/engine.h"

#include "agent/engine_results.h"
#include "agent/engine_state.h"
#include "states/graph.h"

#include <time.h>

/* A prereq of a prereq is predicted too. Deeper than this, it is taken to change. */
#define MAX_PREREQ_DEPTH 32

struct progress {
    bool done;
    enum status status;
};

/* How the states of a group, or of several, came out. */
struct tally {
    bool complete; /* all have run */
    size_t count, changed, failed;
    const struct state *first_failed;
};

/* Whether a prereq group would change. It holds until something on the host does. */
struct prediction {
    size_t epoch;
    bool changes;
};

struct run {
    struct enforcement how;
    const struct graph *graph;
    struct progress *progress;      /* by state */
    struct tally *tallies;          /* by group */
    struct prediction *predictions; /* by group */
    size_t epoch;                   /* counts the changes, from 1 */
    size_t turn;                    /* the place in the graph's order of the state that runs */
    const struct state *failed_hard;
    struct results results;
};

/* What its requisites make of a state. */
struct gate {
    const struct state *blocker; /* the failure that it is skipped for, or NULL */
    const char *excuse;          /* why it need not run, or NULL */
    bool triggered;
};

static const struct tally *tally_group(struct run *run, const struct group *group)
{
    struct tally *tally = &run->tallies[group->index];
    if (tally->complete)
        return tally;
    *tally = (struct tally){ .complete = true, .count = group->count };
    for (size_t i = 0; i < group->count; i++) {
        const struct progress *member = &run->progress[group->members[i]->index];
        tally->complete &= member->done;
        tally->changed += member->done && member->status == STATUS_CHANGED;
        if (member->done && (member->status == STATUS_FAILED || member->status == STATUS_SKIPPED) && !tally->failed++)
            tally->first_failed = group->members[i]->state;
    }
    return tally;
}

static struct tally tally_relation(struct run *run, const struct vertex *vertex, enum relation relation)
{
    struct tally sum = { .complete = true };
    for (size_t i = 0; i < vertex->edge_count; i++) {
        if (vertex->edges[i].relation != relation)
            continue;
        const struct tally *tally = tally_group(run, vertex->edges[i].group);
        sum.complete &= tally->complete;
        sum.count += tally->count;
        sum.changed += tally->changed;
        sum.failed += tally->failed;
        sum.first_failed = sum.first_failed ? sum.first_failed : tally->first_failed;
    }
    return sum;
}

static bool has_relation(const struct vertex *vertex, enum relation relation)
{
    for (size_t i = 0; i < vertex->edge_count; i++)
        if (vertex->edges[i].relation == relation)
            return true;
    return false;
}

enum condition {
    NEVER_HOLDS,
    ANY_FAILED,
    ALL_FAILED,
    NONE_FAILED,
    NOT_ALL_FAILED,
    ANY_CHANGED,
    NONE_CHANGED,
    ONLY_FAILED
};

static bool holds(enum condition condition, struct tally tally)
{
    const bool truth[] = {
        [NEVER_HOLDS] = false,
        [ANY_FAILED] = tally.failed > 0,
        [ALL_FAILED] = tally.failed > 0 && tally.failed == tally.count,
        [NONE_FAILED] = tally.complete && tally.failed == 0,
        [NOT_ALL_FAILED] = tally.complete && (tally.failed == 0 || tally.failed < tally.count),
        [ANY_CHANGED] = tally.changed > 0,
        [NONE_CHANGED] = tally.complete && tally.changed == 0,
        [ONLY_FAILED] = tally.failed > 0 && tally.changed == 0,
    };
    return truth[condition];
}

static const struct rule {
    enum relation relation;
    enum condition blocks, triggers, excuses;
    const char *excuse;
} rules[] = {
    { RELATION_REQUIRE, ANY_FAILED },
    { RELATION_REQUIRE_ANY, ALL_FAILED },
    { RELATION_PREREQUIRED, ANY_FAILED },
    { RELATION_WATCH, ANY_FAILED, ANY_CHANGED },
    { RELATION_WATCH_ANY, ALL_FAILED, ANY_CHANGED },
    { RELATION_ONCHANGES, ANY_FAILED, NEVER_HOLDS, NONE_CHANGED, "no onchanges requisite changed" },
    { RELATION_ONCHANGES_ANY, ONLY_FAILED, NEVER_HOLDS, NONE_CHANGED, "no onchanges requisite changed" },
    { RELATION_ONFAIL, NEVER_HOLDS, NEVER_HOLDS, NONE_FAILED, "no onfail requisite failed" },
    { RELATION_ONFAIL_ALL, NEVER_HOLDS, NEVER_HOLDS, NOT_ALL_FAILED, "not every onfail_all requisite failed" },
};

static struct gate find_gate(struct run *run, const struct vertex *vertex, unsigned depth);

static bool group_would_change(struct run *run, const struct group *group, unsigned depth)
{
    struct prediction *prediction = &run->predictions[group->index];
    if (prediction->epoch == run->epoch)
        return prediction->changes;
    bool changes = depth > MAX_PREREQ_DEPTH;
    for (size_t i = 0; i < group->count && !changes; i++) {
        struct gate gate = find_gate(run, group->members[i], depth + 1);
        changes =
            !gate.blocker && !gate.excuse && state_would_change(&run->how, group->members[i]->state, gate.triggered);
    }
    *prediction = (struct prediction){ run->epoch, changes };
    return changes;
}

static bool prereq_would_change(struct run *run, const struct vertex *vertex, unsigned depth)
{
    for (size_t i = 0; i < vertex->edge_count; i++)
        if (vertex->edges[i].relation == RELATION_PREREQ && group_would_change(run, vertex->edges[i].group, depth))
            return true;
    return false;
}

static struct gate find_gate(struct run *run, const struct vertex *vertex, unsigned depth)
{
    struct gate gate = { 0 };
    for (const struct rule *rule = rules; rule < rules + COUNT(rules); rule++) {
        /* A prediction comes before the states that wait for it. */
        if (!has_relation(vertex, rule->relation) || (depth > 0 && rule->relation == RELATION_PREREQUIRED))
            continue;
        struct tally tally = tally_relation(run, vertex, rule->relation);
        if (holds(rule->blocks, tally))
            return (struct gate){ .blocker = tally.first_failed };
        gate.triggered |= holds(rule->triggers, tally);
        if (holds(rule->excuses, tally))
            gate.excuse = rule->excuse;
    }
    if (!gate.excuse && has_relation(vertex, RELATION_PREREQ) && !prereq_would_change(run, vertex, depth))
        gate.excuse = "no prereq requisite would change";
    return gate;
}

/* Whether it runs, however the states that have not yet run come out. */
static bool is_sure_to_run(struct run *run, const struct vertex *vertex)
{
    static const char *const conditions[] = { "onlyif", "unless", "creates" };
    for (size_t i = 0; i < COUNT(conditions); i++)
        if (map_get(vertex->state->args, conditions[i]))
            return false;
    for (size_t i = 0; i < vertex->edge_count; i++) {
        const struct edge *edge = &vertex->edges[i];
        if (edge->relation == RELATION_PREREQ ||
            (relation_orders(edge->relation) && !tally_group(run, edge->group)->complete))
            return false;
    }
    struct gate gate = find_gate(run, vertex, 0);
    return !gate.blocker && !gate.excuse;
}

/* As struct lookahead says, for a caller that counts up from 0 and stops at the first NULL. */
static const struct state *look_ahead(void *self, size_t distance)
{
    struct run *run = self;
    size_t place = run->turn + 1 + distance;
    if (place >= run->graph->count)
        return NULL;
    const struct value *previous = run->graph->order[place - 1]->state->args;
    const struct vertex *vertex = run->graph->order[place];
    bool sure = !map_bool(previous, "failhard") && !map_get(previous, "check_cmd") && is_sure_to_run(run, vertex);
    return sure ? vertex->state : NULL;
}

static double now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static enum status enforce(struct run *run, const struct state *state, bool triggered)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct result raw = { .status = STATUS_FAILED };
    double start = now_ms();
    int errnum = enforce_state(arena, &run->how, state, triggered, &raw);
    raw.duration_ms = (double)(int64_t)((now_ms() - start) * 1e3) / 1e3;
    results_add(&run->results, state, &raw, errnum);
    run->epoch += raw.status != STATUS_OK;
    if (raw.status == STATUS_FAILED && map_bool(state->args, "failhard"))
        run->failed_hard = state;
    return raw.status;
}

static enum status skip(struct run *run, const struct state *state, const char *why, const struct state *cause)
{
    AUTO_FREE char *reason = xprintf("%s: %.200s (%s)", why, state_shown_id(cause), cause->function);
    results_add_unrun(&run->results, state, STATUS_SKIPPED, reason);
    return STATUS_SKIPPED;
}

static enum status take_turn(struct run *run, const struct vertex *vertex)
{
    if (run->failed_hard)
        return skip(run, vertex->state, "a state with failhard failed", run->failed_hard);
    struct gate gate = find_gate(run, vertex, 0);
    if (gate.blocker)
        return skip(run, vertex->state, "a requisite failed", gate.blocker);
    if (!gate.excuse)
        return enforce(run, vertex->state, gate.triggered);
    results_add_unrun(&run->results, vertex->state, STATUS_OK, gate.excuse);
    return STATUS_OK;
}

/* A state that listens gets a second turn at the end, under the id that Salt gives it. */
static void notify(struct run *run, const struct vertex *vertex)
{
    if (run->failed_hard || run->progress[vertex->index].status == STATUS_SKIPPED ||
        tally_relation(run, vertex, RELATION_LISTEN).changed == 0)
        return;
    struct state *listener = NEW(run->how.host->arena, struct state);
    *listener = *vertex->state;
    listener->id = arena_printf(run->how.host->arena, "listener_%s", listener->id);
    enforce(run, listener, true);
}

static void sync_files(struct run *run)
{
    static const struct state state = { .id = "sync", .function = "reeve.sync", .name = "sync" };
    struct error err;
    if (host_sync(run->how.host, &err) < 0)
        results_add_unrun(&run->results, &state, STATUS_FAILED, err.message);
}

/* The master did this too, but it may be newer than the agent. */
static int validate_all(const struct catalog *catalog, struct error *err)
{
    for (size_t i = 0; i < catalog->state_count; i++) {
        AUTO_ARENA struct arena *scratch = arena_new();
        if (state_validate(scratch, &catalog->states[i], err) < 0)
            return -1;
    }
    return 0;
}

int engine_run(struct arena *arena, const struct catalog *catalog, const struct engine_options *options,
               struct outcome *out, struct error *err)
{
    AUTO_ARENA struct arena *scratch = arena_new();
    struct run run = { .how = { .catalog = catalog, .test = options->test }, .epoch = 1 };
    if (validate_all(catalog, err) < 0 || graph_build(scratch, catalog, &run.graph, err) < 0 ||
        host_open(scratch, options->root, &run.how.host, err) < 0)
        return -1;
    run.progress = NEW_ARRAY(scratch, struct progress, run.graph->count);
    run.tallies = NEW_ARRAY(scratch, struct tally, run.graph->group_count);
    run.predictions = NEW_ARRAY(scratch, struct prediction, run.graph->group_count);
    results_start(&run.results, arena, run.how.host, catalog);

    run.how.ahead = (struct lookahead){ look_ahead, &run };
    for (; run.turn < run.graph->count; run.turn++) {
        const struct vertex *vertex = run.graph->order[run.turn];
        run.progress[vertex->index] = (struct progress){ true, take_turn(&run, vertex) };
    }
    for (size_t i = 0; i < run.graph->count; i++)
        notify(&run, run.graph->order[i]);
    sync_files(&run);

    results_finish(&run.results);
    *out = (struct outcome){ run.results.items, run.results.count };
    return 0;
}
