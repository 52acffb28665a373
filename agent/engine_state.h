/* engine_state.h - one state, from its guards to its result. For engine.c, which decides what runs and when. */
#pragma once

#include "proto/result.h"
#include "states/bind.h"

struct enforcement {
    struct host *host;
    const struct catalog *catalog;
    bool test;
    void (*before_change)(void *run); /* or NULL */
    bool (*has_fallback)(void *run);  /* whether an onfail names the state; or NULL */
    void *run;
    struct lookahead ahead;
};

struct enforced {
    struct result result; /* its status, duration, comment and changes, which may hold secrets */
    int errnum;           /* why it failed, or 0 */
    bool provisional;     /* it succeeded, and confirm_state may yet say otherwise */
};

struct enforced enforce_state(struct arena *arena, const struct enforcement *how, const struct state *state,
                              bool triggered);

struct enforced enforced_failure(struct arena *arena, const struct error *err);

/* Fails if a provisional success has not lasted. */
int confirm_state(const struct enforcement *how, const struct state *state, struct error *err);

/* Whether enforce_state would change something now. It runs only what a dry run would. */
bool state_would_change(const struct enforcement *how, const struct state *state, bool triggered);
