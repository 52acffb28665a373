/* runas.h - the argument with which any function that acts on files does so as a given user. */
#pragma once

#include "states/module.h"

/* Its table, which is empty for a function that does not take it. */
const struct arg_spec *runas_args_of(const struct state_type *type);

/* If the state names a user, replaces *type with one that checks, applies and foresees as that user. */
int runas_bind(struct arena *arena, const struct state *state, const struct state_type **type, struct error *err);
