/* graph.h - requisites resolved to states, and the order that follows from them. */
#pragma once

#include "proto/catalog.h"

struct graph;

/* Fails, with a position, on a requisite that matches nothing and on a cycle, which it spells out. */
int graph_build(struct arena *arena, const struct catalog *catalog, const struct graph **out, struct error *err);
