/* engine_state.h - one state, from its guards to its result. For engine.c, which decides what runs and when. */
#pragma once

#include "proto/result.h"
#include "states/bind.h"

struct enforcement {
    struct host *host;
    const struct catalog *catalog;
    bool test;
    void (*before_change)(void *run);
    void *run;
    struct lookahead ahead;
};

/* Sets the status, comment and changes of out, which live in arena and may hold secrets. Gives errnum on a failure. */
int enforce_state(struct arena *arena, const struct enforcement *how, const struct state *state, bool triggered,
                  struct result *out);

/* Whether enforce_state would change something now. It runs only what a dry run would. */
bool state_would_change(const struct enforcement *how, const struct state *state, bool triggered);
