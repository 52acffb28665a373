/* inventory.h - inventory.yaml: the tags, facts and environment that the site gives to nodes, by name. */
#pragma once

#include "common/value.h"
#include "master/data/tree.h"

struct inventory;

/* What the entries that match one node say. Tags come in file order; otherwise a later entry wins. All frozen. */
struct listing {
    const struct value *tags, *facts;
    const char *environment;     /* or NULL */
    const struct error *problem; /* why it is not known whether an entry matches, or NULL */
};

int inventory_read(struct arena *arena, const struct tree *tree, const struct inventory **out, struct error *err);

struct listing inventory_listing(struct arena *arena, const struct inventory *inventory, const char *name);

/* A map whose keys are the nodes that it names other than by a glob. */
const struct value *inventory_names(const struct inventory *inventory);

/* A list of the globs among its names. */
const struct value *inventory_globs(struct arena *arena, const struct inventory *inventory);
