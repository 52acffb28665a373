/* claims.h - the paths that states look after, so that the cleaning of a directory leaves them. */
#pragma once

#include "proto/catalog.h"
#include "states/host/place.h"

struct claims {
    struct arena *arena;
    const struct host *host;
    void (*take)(void *self, const char *path, enum follow follow);
    void *self;
};

/* What is at path, with all below it. path may be NULL. */
void claim_entry(const struct claims *claims, const char *path);
/* The same, and also what a link there leads to. */
void claim_path(const struct claims *claims, const char *path);

/* For the type of a function that looks after the path which is its name. */
void claim_name(const struct claims *claims, const struct state *state);
