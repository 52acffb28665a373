/* bind.h - a state's arguments, read into its function's struct and the engine's. */
#pragma once

#include "states/guard.h"
#include "states/module.h"

struct retry {
    struct number attempts, interval, splay; /* all set */
    bool until;                              /* the success or failure that ends the attempts */
};

/* The arguments that every function takes, but for requisites. */
struct controls {
    const struct value *onlyif, *unless, *check_cmd; /* for guard_holds */
    const struct value *creates, *unshared;          /* lists of strings, or NULL */
    struct guard_setting guards;
    const char *saltenv;
    struct number umask;
    bool failhard, reload_modules, parallel;
    struct retry retry;
};
extern const struct arg_spec control_args[];

/* As args_suggest, for all that every function takes, requisites included. */
void common_args_suggest(struct suggestion *suggestion);

struct bound_state {
    const struct state_type *type;
    const void *args;
    struct controls controls;
};

/* Fails as state_validate does. */
int state_bind(struct arena *arena, const struct state *state, struct bound_state *out, struct error *err);
