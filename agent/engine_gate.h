/* engine_gate.h - what its requisites make of a state, by how the others have come out so far. For engine.c. */
#pragma once

#include "agent/engine_debts.h"
#include "agent/engine_state.h"

struct gate {
    const struct state *blocker; /* the failure that it is skipped for, or NULL */
    const char *excuse;          /* why it need not run, or NULL */
    bool triggered;
};

struct gates *gates_new(struct arena *arena, const struct graph *graph, const struct enforcement *how,
                        const struct debts *debts);

/* Notes how a state's own turn came out. */
void gates_record(struct gates *gates, const struct vertex *vertex, enum status status);

struct gate gate_of(struct gates *gates, const struct vertex *vertex);

/* Whether it has a prereq, for which gate_of runs what a dry run of the targets would: their guards, too. */
bool gate_predicts(const struct vertex *vertex);

/* Whether it runs, however the states that have not yet run come out. */
bool gate_is_sure_to_open(struct gates *gates, const struct vertex *vertex);

/* Whether it is due a second turn, as a listener. */
bool gate_has_heard(struct gates *gates, const struct vertex *vertex);

/* Whether another state has it as an onfail requisite. */
bool gate_has_fallback(const struct gates *gates, const struct vertex *vertex);
