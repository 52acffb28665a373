#include "agent/engine_gate.h"

/* A prereq of a prereq is predicted too. Deeper than this, it is taken to change. */
#define MAX_PREREQ_DEPTH 32

struct progress {
    bool done;
    bool has_fallback;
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

struct gates {
    const struct enforcement *how;
    const struct debts *debts;
    struct progress *progress;      /* by state */
    struct tally *tallies;          /* by group */
    struct prediction *predictions; /* by group */
    size_t epoch;                   /* counts the changes, from 1 */
};

static void mark_fallbacks(struct gates *gates, const struct vertex *vertex)
{
    for (size_t i = 0; i < vertex->edge_count; i++) {
        const struct edge *edge = &vertex->edges[i];
        if (edge->relation == RELATION_ONFAIL || edge->relation == RELATION_ONFAIL_ALL)
            for (size_t j = 0; j < edge->group->count; j++)
                gates->progress[edge->group->members[j]->index].has_fallback = true;
    }
}

struct gates *gates_new(struct arena *arena, const struct graph *graph, const struct enforcement *how,
                        const struct debts *debts)
{
    struct gates *gates = NEW(arena, struct gates);
    *gates = (struct gates){
        .how = how,
        .debts = debts,
        .progress = NEW_ARRAY(arena, struct progress, graph->count),
        .tallies = NEW_ARRAY(arena, struct tally, graph->group_count),
        .predictions = NEW_ARRAY(arena, struct prediction, graph->group_count),
        .epoch = 1,
    };
    for (size_t i = 0; i < graph->count; i++)
        mark_fallbacks(gates, graph->order[i]);
    return gates;
}

void gates_record(struct gates *gates, const struct vertex *vertex, enum status status)
{
    gates->progress[vertex->index].done = true;
    gates->progress[vertex->index].status = status;
    gates->epoch += status == STATUS_CHANGED || status == STATUS_FAILED;
}

static const struct tally *tally_group(struct gates *gates, const struct group *group)
{
    struct tally *tally = &gates->tallies[group->index];
    if (tally->complete)
        return tally;
    *tally = (struct tally){ .complete = true, .count = group->count };
    for (size_t i = 0; i < group->count; i++) {
        const struct progress *member = &gates->progress[group->members[i]->index];
        tally->complete &= member->done;
        tally->changed += member->done && member->status == STATUS_CHANGED;
        if (member->done && (member->status == STATUS_FAILED || member->status == STATUS_SKIPPED) && !tally->failed++)
            tally->first_failed = group->members[i]->state;
    }
    return tally;
}

static struct tally tally_relation(struct gates *gates, const struct vertex *vertex, enum relation relation)
{
    struct tally sum = { .complete = true };
    for (size_t i = 0; i < vertex->edge_count; i++) {
        if (vertex->edges[i].relation != relation)
            continue;
        const struct tally *tally = tally_group(gates, vertex->edges[i].group);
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

bool gate_predicts(const struct vertex *vertex)
{
    return has_relation(vertex, RELATION_PREREQ);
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

static struct gate find_gate(struct gates *gates, const struct vertex *vertex, unsigned depth);

static bool group_would_change(struct gates *gates, const struct group *group, unsigned depth)
{
    struct prediction *prediction = &gates->predictions[group->index];
    if (prediction->epoch == gates->epoch)
        return prediction->changes;
    bool changes = depth > MAX_PREREQ_DEPTH;
    for (size_t i = 0; i < group->count && !changes; i++) {
        struct gate gate = find_gate(gates, group->members[i], depth + 1);
        changes =
            !gate.blocker && !gate.excuse && state_would_change(gates->how, group->members[i]->state, gate.triggered);
    }
    *prediction = (struct prediction){ gates->epoch, changes };
    return changes;
}

static bool prereq_would_change(struct gates *gates, const struct vertex *vertex, unsigned depth)
{
    for (size_t i = 0; i < vertex->edge_count; i++)
        if (vertex->edges[i].relation == RELATION_PREREQ && group_would_change(gates, vertex->edges[i].group, depth))
            return true;
    return false;
}

static struct gate find_gate(struct gates *gates, const struct vertex *vertex, unsigned depth)
{
    struct gate gate = { 0 };
    for (const struct rule *rule = rules; rule < rules + COUNT(rules); rule++) {
        /* A prediction comes before the states that wait for it. */
        if (!has_relation(vertex, rule->relation) || (depth > 0 && rule->relation == RELATION_PREREQUIRED))
            continue;
        struct tally tally = tally_relation(gates, vertex, rule->relation);
        tally.changed += debts_inherited(gates->debts, vertex, debt_kind_of(rule->relation));
        if (holds(rule->blocks, tally))
            return (struct gate){ .blocker = tally.first_failed };
        gate.triggered |= holds(rule->triggers, tally);
        if (holds(rule->excuses, tally))
            gate.excuse = rule->excuse;
    }
    if (!gate.excuse && gate_predicts(vertex) && !prereq_would_change(gates, vertex, depth))
        gate.excuse = "no prereq requisite would change";
    return gate;
}

struct gate gate_of(struct gates *gates, const struct vertex *vertex)
{
    return find_gate(gates, vertex, 0);
}

bool gate_is_sure_to_open(struct gates *gates, const struct vertex *vertex)
{
    static const char *const conditions[] = { "onlyif", "unless", "creates" };
    for (size_t i = 0; i < COUNT(conditions); i++)
        if (map_get(vertex->state->args, conditions[i]))
            return false;
    for (size_t i = 0; i < vertex->edge_count; i++) {
        const struct edge *edge = &vertex->edges[i];
        if (edge->relation == RELATION_PREREQ ||
            (relation_orders(edge->relation) && !tally_group(gates, edge->group)->complete))
            return false;
    }
    struct gate gate = find_gate(gates, vertex, 0);
    return !gate.blocker && !gate.excuse;
}

bool gate_has_fallback(const struct gates *gates, const struct vertex *vertex)
{
    return gates->progress[vertex->index].has_fallback;
}

bool gate_has_heard(struct gates *gates, const struct vertex *vertex)
{
    struct tally heard = tally_relation(gates, vertex, RELATION_LISTEN);
    bool owed = debts_inherited(gates->debts, vertex, DEBT_LISTEN) && heard.failed == 0;
    return gates->progress[vertex->index].status != STATUS_SKIPPED && (heard.changed > 0 || owed);
}
