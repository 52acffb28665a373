/* engine.c - takes the states in the graph's order, and gives each its turn. */
#include "agent/engine.h"

#include "agent/engine_debts.h"
#include "agent/engine_gate.h"
#include "agent/engine_lock.h"
#include "agent/engine_parallel.h"
#include "agent/engine_results.h"
#include "agent/engine_state.h"
#include "agent/engine_watchdog.h"
#include "agent/stamps.h"
#include "common/clock.h"
#include "states/host/accounts.h"
#include "states/host/packages.h"

#include <unistd.h>

/* One system call may take this many times as long as a mount has to answer: it may be syncing a large file. */
#define STUCK_FACTOR 15
#define LEAST_STUCK SECONDS(2)
#define MAX_PARALLEL 64

/* A success that is looked at again when all have run. */
struct provisional {
    const struct state *state; /* NULL if there is none */
    size_t result;
};

struct parallel {
    const struct vertex *vertex;
    struct aside aside;
};

struct run {
    struct enforcement how;
    const struct graph *graph;
    struct gates *gates;
    struct provisional *provisional;        /* by state */
    struct parallel parallel[MAX_PARALLEL]; /* those under way, oldest first */
    size_t parallel_count;
    int64_t patience;             /* with one system call */
    bool stirred;                 /* some state has changed or failed */
    size_t turn;                  /* the place in the graph's order of the state that runs */
    const struct vertex *current; /* whose turn it is, or NULL */
    bool changing;                /* it has begun to change the host */
    const struct state *failed_hard;
    const struct engine_options *options;
    struct run_lock lock;
    struct debts *debts;
    struct results results;
};

static void before_change(void *self)
{
    struct run *run = self;
    run->changing = true;
    debts_incur(run->debts, run->current);
    debts_save(run->debts);
}

static bool has_fallback(void *self)
{
    const struct run *run = self;
    return gate_has_fallback(run->gates, run->current);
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
    bool sure =
        !map_bool(previous, "failhard") && !map_get(previous, "check_cmd") && gate_is_sure_to_open(run->gates, vertex);
    if (sure && run->current && streq(vertex->state->function, run->current->state->function)) {
        debts_incur(run->debts, vertex); /* its work may be done along with this state's */
        if (run->changing)
            debts_save(run->debts);
    }
    return sure ? vertex->state : NULL;
}

/* A command that fails has only its output to show. Any other state's changes were really made. */
static bool changed_the_host(const struct state *state, const struct result *result)
{
    return result->status == STATUS_CHANGED || (result->status == STATUS_FAILED && value_count(result->changes) > 0 &&
                                                !state_type_find(state->function)->action);
}

/* state is the vertex's own, or its stand-in as a listener. */
static void conclude(struct run *run, const struct vertex *vertex, const struct state *state, struct enforced enforced)
{
    bool listener = state != vertex->state;
    enum status status = enforced.result.status;
    run->changing = false;
    debts_end(run->debts, vertex, listener, status != STATUS_FAILED);
    if (!listener && !changed_the_host(state, &enforced.result))
        debts_retract(run->debts, vertex);
    if (!listener)
        gates_record(run->gates, vertex, status);
    run->provisional[vertex->index] = (struct provisional){ enforced.provisional ? state : NULL, run->results.count };
    results_add(&run->results, state, &enforced.result, enforced.errnum);
    run->stirred |= status != STATUS_OK;
    if (status == STATUS_FAILED && map_bool(state->args, "failhard"))
        run->failed_hard = state;
}

static void enforce(struct run *run, const struct state *state, bool triggered)
{
    AUTO_ARENA struct arena *arena = arena_new();
    debts_begin(run->debts, run->current, state != run->current->state);
    const struct stamp stamp = stamp_take(run->options->stamps, run->how.host, state, run->current->index);
    const struct enforced enforced =
        stamp.kind == STAMP_KNOWN
            ? (struct enforced){ { .status = STATUS_OK, .comment = "", .changes = value_map(arena) } }
            : enforce_state(arena, &run->how, state, triggered);
    if (enforced.result.status == STATUS_OK)
        stamp_keep(run->options->stamps, stamp);
    conclude(run, run->current, state, enforced);
}

static void collect(struct run *run, size_t index)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct parallel *parallel = &run->parallel[index];
    const struct vertex *vertex = parallel->vertex;
    stamps_let_go(run->options->stamps);
    struct enforced enforced = aside_finish(arena, &parallel->aside);
    memmove(parallel, parallel + 1, (--run->parallel_count - index) * sizeof(*parallel));
    accounts_forget(run->how.host);
    packages_forget(run->how.host);
    conclude(run, vertex, vertex->state, enforced);
}

/* A prereq is predicted from the host, and so waits for all. */
static bool waits_for(const struct vertex *vertex, const struct vertex *other)
{
    if (gate_predicts(vertex))
        return true;
    for (size_t i = 0; i < vertex->edge_count; i++) {
        const struct edge *edge = &vertex->edges[i];
        for (size_t j = 0; relation_orders(edge->relation) && j < edge->group->count; j++)
            if (edge->group->members[j] == other)
                return true;
    }
    return false;
}

static void collect_requisites(struct run *run, const struct vertex *vertex)
{
    for (size_t i = 0; i < run->parallel_count;) {
        if (run->parallel_count == MAX_PARALLEL || waits_for(vertex, run->parallel[i].vertex))
            collect(run, i);
        else
            i++;
    }
}

static bool runs_aside(const struct state *state)
{
    return map_bool(state->args, "parallel") && state_type_find(state->function)->stands_alone;
}

static void start_parallel(struct run *run, bool triggered)
{
    const struct vertex *vertex = run->current;
    struct parallel *parallel = &run->parallel[run->parallel_count];
    struct error err;
    debts_begin(run->debts, vertex, false);
    before_change(run);
    run->changing = false;
    stamps_let_go(run->options->stamps);
    host_release_mounts(run->how.host);
    if (starts_with(vertex->state->function, "cmd."))
        packages_settle_refresh(run->how.host); /* or each process would do it for itself */
    if (aside_start(&run->how, vertex->state, triggered, run->patience, &parallel->aside, &err) < 0) {
        conclude(run, vertex, vertex->state, enforced_failure(run->how.host->arena, &err));
        return;
    }
    parallel->vertex = vertex;
    run->parallel_count++;
}

static void skip(struct run *run, const struct vertex *vertex, const char *why, const struct state *cause)
{
    AUTO_FREE char *reason = xprintf("%s: %.200s (%s)", why, state_shown_id(cause), cause->function);
    results_add_unrun(&run->results, vertex->state, STATUS_SKIPPED, reason);
    gates_record(run->gates, vertex, STATUS_SKIPPED);
}

static void take_turn(struct run *run, const struct vertex *vertex)
{
    run->current = vertex;
    collect_requisites(run, vertex);
    if (gate_predicts(vertex))
        stamps_let_go(run->options->stamps);
    struct gate gate = run->failed_hard ? (struct gate){ .blocker = run->failed_hard } : gate_of(run->gates, vertex);
    if (gate.blocker) {
        skip(run, vertex, run->failed_hard ? "a state with failhard failed" : "a requisite failed", gate.blocker);
        debts_retract(run->debts, vertex);
    } else if (gate.excuse) {
        debts_end(run->debts, vertex, false, true);
        results_add_unrun(&run->results, vertex->state, STATUS_OK, gate.excuse);
        gates_record(run->gates, vertex, STATUS_OK);
    } else if (runs_aside(vertex->state) && !run->how.test) {
        start_parallel(run, gate.triggered);
    } else {
        enforce(run, vertex->state, gate.triggered);
    }
}

/* A state that listens gets a second turn at the end, under the id that Salt gives it. */
static void notify(struct run *run, const struct vertex *vertex)
{
    if (run->failed_hard || !gate_has_heard(run->gates, vertex))
        return;
    run->current = vertex;
    struct state *listener = NEW(run->how.host->arena, struct state);
    *listener = *vertex->state;
    listener->id = arena_printf(run->how.host->arena, "listener_%s", listener->id);
    enforce(run, listener, true);
}

static void confirm(struct run *run, const struct vertex *vertex)
{
    const struct provisional *success = &run->provisional[vertex->index];
    struct error err;
    run->current = vertex;
    if (success->state && confirm_state(&run->how, success->state, &err) < 0)
        results_overrule(&run->results, success->result, success->state,
                         enforced_failure(run->how.host->arena, &err).result.comment);
}

static const struct state sync_state = { .id = "sync", .function = "reeve.sync", .name = "sync" };

static void sync_files(struct run *run)
{
    struct error err;
    run->current = NULL;
    if (host_sync(run->how.host, &err) < 0)
        results_add_unrun(&run->results, &sync_state, STATUS_FAILED, err.message);
}

static struct outcome outcome_of(const struct run *run)
{
    const char *warning = debts_warning(run->debts);
    return (struct outcome){ run->results.items, run->results.count,
                             warning ? arena_strdup(run->results.arena, warning) : NULL };
}

/* In the watchdog's thread. The state may be half done, with nobody to clean up after it, so no other one runs. */
static void abandon(void *self)
{
    struct run *run = self;
    const struct state *stuck = run->current ? run->current->state : &sync_state;
    results_add_unrun(&run->results, stuck, STATUS_FAILED,
                      "it got stuck in a system call, as on a mount that hangs, and may have made some of its changes");
    for (size_t i = 0; i < run->parallel_count; i++)
        results_add_unrun(&run->results, run->parallel[i].vertex->state, STATUS_FAILED,
                          "the run ended before its result was taken");
    for (size_t i = run->turn + (run->current != NULL); i < run->graph->count; i++)
        skip(run, run->graph->order[i], "a state got stuck", stuck);
    struct outcome outcome = outcome_of(run);
    run_lock_release(&run->lock);
    _exit(run->options->on_stuck(run->options->context, &outcome));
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

static int take_turns(struct run *run, struct arena *arena, struct error *err)
{
    AUTO_ARENA struct arena *watched = arena_new();
    run->patience = MAX(STUCK_FACTOR * run->how.host->path_timeout, LEAST_STUCK);
    if (run->options->on_stuck && watchdog_start(watched, run->patience, abandon, run, err) < 0)
        return -1;
    results_start(&run->results, arena, run->how.host, run->how.catalog);
    for (; run->turn < run->graph->count; run->turn++)
        take_turn(run, run->graph->order[run->turn]);
    while (run->parallel_count > 0)
        collect(run, 0);
    for (size_t i = 0; i < run->graph->count; i++)
        notify(run, run->graph->order[i]);
    debts_save(run->debts);
    for (size_t i = 0; run->stirred && i < run->graph->count; i++)
        confirm(run, run->graph->order[i]);
    sync_files(run);
    results_finish(&run->results);
    return 0;
}

int engine_run(struct arena *arena, const struct catalog *catalog, const struct engine_options *options,
               struct outcome *out, struct error *err)
{
    AUTO_ARENA struct arena *scratch = arena_new();
    struct run run = { .options = options, .lock.fd = -1 };
    run.how = (struct enforcement){ .catalog = catalog,
                                    .test = options->test,
                                    .before_change = before_change,
                                    .has_fallback = has_fallback,
                                    .run = &run,
                                    .ahead = { look_ahead, &run } };
    if ((!options->validated && validate_all(catalog, err) < 0) || graph_build(scratch, catalog, &run.graph, err) < 0 ||
        host_open(scratch, options->root, &run.how.host, err) < 0)
        return -1;
    if (options->path_timeout > 0)
        run.how.host->path_timeout = MIN(options->path_timeout, HOURS(24));
    run.provisional = NEW_ARRAY(scratch, struct provisional, run.graph->count);

    int status = run_lock_take(run.how.host, options->on_wait, &run.lock, err);
    if (status == 0) {
        run.debts = debts_open(scratch, run.graph, run.lock.ledger, options->test);
        run.gates = gates_new(scratch, run.graph, &run.how, run.debts);
        status = take_turns(&run, arena, err);
    }
    run_lock_release(&run.lock);
    if (status == 0)
        *out = outcome_of(&run);
    return status;
}
