/* engine.h - enforces a catalog on this host. */
#pragma once

#include "proto/catalog.h"
#include "proto/result.h"

struct outcome {
    const struct result *results; /* in the order in which they ran; a parallel one where it was waited for */
    size_t count;
    const char *warning; /* or NULL */
};

struct engine_options {
    const char *root;      /* confines every path to this directory; NULL for the whole host */
    bool test;             /* change nothing, and say what would change */
    int64_t path_timeout;  /* how long a mount has to answer; 0 for the default */
    bool validated;        /* this agent has enforced the catalog before, and so knows all its arguments */
    struct stamps *stamps; /* may be NULL */

    /* Optional. Called when another run holds the host, before waiting for it. */
    void (*on_wait)(void);
    /*
     * Optional. If the run gets stuck in the kernel, engine_run cannot return. Another thread then calls this with the
     * outcome, and ends the process with the status that it gives.
     */
    int (*on_stuck)(void *context, const struct outcome *outcome);
    void *context;
};

#define PATH_TIMEOUT_HELP "Fail a path whose mount takes longer to answer. Default: 20s."

/* A state that fails is a result. -1 means that nothing ran: the catalog or the root cannot be used. */
int engine_run(struct arena *arena, const struct catalog *catalog, const struct engine_options *options,
               struct outcome *out, struct error *err);
