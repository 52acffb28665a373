/*
 * plan.h - what would change on each node if it went from one site to another.
 *
 * Each node is compiled on both sides and the two are compared. Every difference has a signature, which leaves out
 * what does not change, and is described only for the first node that has it; its causes are sought for each. Nodes
 * with the same signatures form a group. No catalog outlasts its node's turn. docs/plan.md gives a description's form.
 */
#pragma once

#include "master/compile/compile.h"

enum side { OLD, NEW, SIDES };

struct plan_node {
    const char *name;
    struct compiler *compilers[SIDES]; /* NULL on a side that does not have the node */
    struct compile_request requests[SIDES];
};

void plan_sort_nodes(struct plan_node *nodes, size_t count);

struct planner;

/* It lives in arena, which it does not allocate from again, and borrows the nodes. All have one compiler for NEW. */
struct planner *planner_new(struct arena *arena, const struct plan_node *nodes, size_t count);

/* Plans one more node, or returns false if all are taken. Any number of threads may call it at once. */
bool planner_step(struct planner *planner);

/*
 * Once every step has ended, gives the plan as a list of small records that can travel. {change: PACKED} is a
 * description in MessagePack, and these are numbered from 0. {nodes: [NAME], changes: [NUMBER]} is a group; the
 * largest comes first. The last is {unchanged: COUNT}. The list may refer to the planner.
 */
struct value *planner_records(struct planner *planner, struct arena *arena);

/* The nodes that target matches on either side, as a map from each name to itself. */
int plan_select(struct arena *arena, const struct roster *const rosters[static SIDES], const char *target,
                struct value **out, struct error *err);

/* Why a master would refuse the site of compiler, or NULL. */
const char *plan_refusal(struct arena *arena, struct compiler *compiler);

/* One for each core that this process may use. */
size_t plan_thread_count(void);
