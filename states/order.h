/* order.h - the order in which a graph's states run. For graph.c. */
#pragma once

#include "states/graph.h"

void order_by_rank(struct vertex **vertices, size_t count);

/* Sets graph->order: by rank, but each state is preceded by those that it must follow. Fails on a cycle. */
int order_vertices(struct arena *arena, struct vertex *vertices, struct graph *graph, struct error *err);
