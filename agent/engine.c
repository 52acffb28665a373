/* engine.c - takes the states in the graph's order, and decides from its requisites whether each one runs. */
#include "agent/engine.h"

#include "agent/engine_debts.h"
#include "agent/engine_lock.h"
#include "agent/engine_results.h"
#include "agent/engine_state.h"
#include "agent/engine_watchdog.h"
#include "common/clock.h"

#include <time.h>
#include <unistd.h>

/* A prereq of a prereq is predicted too. Deeper than this, it is taken to change. */
#define MAX_PREREQ_DEPTH 32
/* One system call may take this many times as long as a mount has to answer: it may be syncing a large file. */
#define STUCK_FACTOR 15
#define LEAST_STUCK SECONDS(2)

struct progress {
    bool done;
    enum status status;
};

/* A success that is looked at again when all have run. */
struct provisional {
    const struct state *state; /* NULL if there is none */
    size_t result;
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
    struct progress *progress;       /* by state */
    struct provisional *provisional; /* by state */
    struct tally *tallies;           /* by group */
    struct prediction *predictions;  /* by group */
    size_t epoch;                    /* counts the changes, from 1 */
    size_t turn;                     /* the place in the graph's order of the state that runs */
    const struct vertex *current;    /* whose turn it is, or NULL */
    bool changing;                   /* it has begun to change the host */
    const struct state *failed_hard;
    const struct engine_options *options;
    struct run_lock lock;
    struct debts *debts;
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
        tally.changed += debts_inherited(run->debts, vertex, debt_kind_of(rule->relation));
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

static void before_change(void *self)
{
    struct run *run = self;
    run->changing = true;
    debts_incur(run->debts, run->current);
    debts_save(run->debts);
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
    if (sure && run->current && streq(vertex->state->function, run->current->state->function)) {
        debts_incur(run->debts, vertex); /* its work may be done along with this state's */
        if (run->changing)
            debts_save(run->debts);
    }
    return sure ? vertex->state : NULL;
}

static double now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

/* A command that fails has only its output to show. Any other state's changes were really made. */
static bool changed_the_host(const struct state *state, const struct result *result)
{
    return result->status == STATUS_CHANGED || (result->status == STATUS_FAILED && value_count(result->changes) > 0 &&
                                                !state_type_find(state->function)->action);
}

/* state is the current vertex's own, or its stand-in as a listener. */
static enum status enforce(struct run *run, const struct state *state, bool triggered)
{
    const struct vertex *vertex = run->current;
    bool listener = state != vertex->state;
    debts_begin(run->debts, vertex, listener);
    AUTO_ARENA struct arena *arena = arena_new();
    double start = now_ms();
    struct enforced enforced = enforce_state(arena, &run->how, state, triggered);
    struct result raw = enforced.result;
    raw.duration_ms = (double)(int64_t)((now_ms() - start) * 1e3) / 1e3;
    run->changing = false;
    debts_end(run->debts, vertex, listener, raw.status != STATUS_FAILED);
    if (!listener && !changed_the_host(state, &raw))
        debts_retract(run->debts, vertex);
    run->provisional[vertex->index] = (struct provisional){ enforced.provisional ? state : NULL, run->results.count };
    results_add(&run->results, state, &raw, enforced.errnum);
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
    run->current = vertex;
    if (run->failed_hard)
        return skip(run, vertex->state, "a state with failhard failed", run->failed_hard);
    struct gate gate = find_gate(run, vertex, 0);
    if (gate.blocker)
        return skip(run, vertex->state, "a requisite failed", gate.blocker);
    if (!gate.excuse)
        return enforce(run, vertex->state, gate.triggered);
    debts_end(run->debts, vertex, false, true);
    results_add_unrun(&run->results, vertex->state, STATUS_OK, gate.excuse);
    return STATUS_OK;
}

/* A state that listens gets a second turn at the end, under the id that Salt gives it. */
static void notify(struct run *run, const struct vertex *vertex)
{
    struct tally heard = tally_relation(run, vertex, RELATION_LISTEN);
    bool owed = debts_inherited(run->debts, vertex, DEBT_LISTEN) && heard.failed == 0;
    if (run->failed_hard || run->progress[vertex->index].status == STATUS_SKIPPED || (heard.changed == 0 && !owed))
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
        results_overrule(&run->results, success->result, success->state, err.message);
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
    for (size_t i = run->turn + (run->current != NULL); i < run->graph->count; i++)
        skip(run, run->graph->order[i]->state, "a state got stuck", stuck);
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
    int64_t patience = MAX(STUCK_FACTOR * run->how.host->path_timeout, LEAST_STUCK);
    if (run->options->on_stuck && watchdog_start(watched, patience, abandon, run, err) < 0)
        return -1;
    results_start(&run->results, arena, run->how.host, run->how.catalog);
    for (; run->turn < run->graph->count; run->turn++) {
        const struct vertex *vertex = run->graph->order[run->turn];
        run->progress[vertex->index] = (struct progress){ true, take_turn(run, vertex) };
        if (run->progress[vertex->index].status == STATUS_SKIPPED)
            debts_retract(run->debts, vertex);
    }
    for (size_t i = 0; i < run->graph->count; i++)
        notify(run, run->graph->order[i]);
    debts_save(run->debts);
    for (size_t i = 0; run->epoch > 1 && i < run->graph->count; i++)
        confirm(run, run->graph->order[i]);
    sync_files(run);
    results_finish(&run->results);
    return 0;
}

int engine_run(struct arena *arena, const struct catalog *catalog, const struct engine_options *options,
               struct outcome *out, struct error *err)
{
    AUTO_ARENA struct arena *scratch = arena_new();
    struct run run = { .options = options, .lock.fd = -1, .epoch = 1 };
    run.how = (struct enforcement){ .catalog = catalog,
                                    .test = options->test,
                                    .before_change = before_change,
                                    .run = &run,
                                    .ahead = { look_ahead, &run } };
    if (validate_all(catalog, err) < 0 || graph_build(scratch, catalog, &run.graph, err) < 0 ||
        host_open(scratch, options->root, &run.how.host, err) < 0)
        return -1;
    if (options->path_timeout > 0)
        run.how.host->path_timeout = MIN(options->path_timeout, HOURS(24));
    run.progress = NEW_ARRAY(scratch, struct progress, run.graph->count);
    run.provisional = NEW_ARRAY(scratch, struct provisional, run.graph->count);
    run.tallies = NEW_ARRAY(scratch, struct tally, run.graph->group_count);
    run.predictions = NEW_ARRAY(scratch, struct prediction, run.graph->group_count);

    int status = run_lock_take(run.how.host, options->on_wait, &run.lock, err);
    if (status == 0) {
        run.debts = debts_open(scratch, run.graph, run.lock.ledger, options->test);
        status = take_turns(&run, arena, err);
    }
    run_lock_release(&run.lock);
    if (status == 0)
        *out = outcome_of(&run);
    return status;
}
