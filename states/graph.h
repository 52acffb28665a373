/*
 * graph.h - requisites resolved to states, and the order that follows from them.
 *
 * An edge leads to a group, which all who name the same target share. So n states that require a class of m cost
 * n + m, and not their product.
 */
#pragma once

#include "common/sink.h"
#include "states/requisite.h"

struct edge {
    enum relation relation;
    const struct group *group;
};

struct vertex {
    size_t index; /* of its state in the catalog */
    const struct state *state;
    struct edge *edges;
    size_t edge_count;
    int64_t rank; /* from its order argument, else from where it was written */
};

struct group {
    size_t index; /* below the graph's group_count */
    struct vertex **members;
    size_t count;
};

struct graph {
    const struct vertex **order; /* every state, each after those it must follow */
    size_t count, group_count;
};

/* Fails, with a position, on a requisite that matches nothing and on a cycle, which it spells out. */
int graph_build(struct arena *arena, const struct catalog *catalog, const struct graph **out, struct error *err);

/* Fails as graph_build does, but a sink takes the faults of single states. */
int graph_check(const struct catalog *catalog, struct sink *sink, struct error *err);

/*
 * Carries out use and use_in, and drops them: a state gains the arguments that it lacks, and its function takes, from
 * the states that it uses. The compiler calls this before it validates, so that sources and templates are inherited
 * like the rest. classes is as in struct catalog.
 */
int graph_inherit(struct arena *arena, struct state *states, size_t count, const struct value *classes,
                  struct error *err);
