/* plan_blame.h - which of the nodes with one change have it for which cause. */
#pragma once

#include "common/table.h"
#include "master/compile/plan.h"

/* Start with { 0 }. */
struct blame {
    struct charge **charges; /* one for each distinct cause */
    size_t count;
    size_t nodes; /* that have the change */
};

/* The node has the change for these causes, each in MessagePack. One index serves any number of blames. */
void blame_add(struct arena *arena, struct table *index, struct blame *blame, size_t node, const struct value *causes);

/* All the causes, where those that only some nodes have name them in "nodes"; or NULL if all nodes have the same. */
struct value *blame_divided(struct arena *arena, struct blame *blame, const struct plan_node *nodes);
