/* engine.h - enforces a catalog on this host. */
#pragma once

#include "proto/catalog.h"
#include "proto/result.h"

struct engine_options {
    const char *root; /* confines every path to this directory; NULL for the whole host */
    bool test;        /* change nothing, and say what would change */
};

struct outcome {
    const struct result *results; /* in the order in which they ran */
    size_t count;
};

/* A state that fails is a result. -1 means that nothing ran: the catalog or the root cannot be used. */
int engine_run(struct arena *arena, const struct catalog *catalog, const struct engine_options *options,
               struct outcome *out, struct error *err);
