/*
 * engine_debts.h - the reactions that changes call for, kept on disk until they are done. For engine.c.
 *
 * A debt is written before the change that causes it, so a crash can repeat a restart but not lose it. The file holds
 * only digests, and exists only while something is owed. If it cannot be written the run goes on, with a warning.
 */
#pragma once

#include "states/graph.h"

enum debt_kind { DEBT_WATCH, DEBT_ONCHANGES, DEBT_LISTEN, DEBT_KINDS };

/* DEBT_KINDS for a relation that calls for no reaction. */
enum debt_kind debt_kind_of(enum relation relation);

/* Reads what earlier runs left at path, which may be NULL. A dry run writes nothing. */
struct debts *debts_open(struct arena *arena, const struct graph *graph, const char *path, bool test);
const char *debts_warning(const struct debts *debts); /* or NULL */

/* Whether an earlier run left the state that to do. */
bool debts_inherited(const struct debts *debts, const struct vertex *vertex, enum debt_kind kind);

/* The state may be about to change. That is on disk after the next debts_save. */
void debts_incur(struct debts *debts, const struct vertex *cause);
void debts_save(struct debts *debts);
/* It did not change after all. */
void debts_retract(struct debts *debts, const struct vertex *cause);

/* Around a state's own turn, or its turn as a listener. */
void debts_begin(struct debts *debts, const struct vertex *vertex, bool listener);
void debts_end(struct debts *debts, const struct vertex *vertex, bool listener, bool done);
