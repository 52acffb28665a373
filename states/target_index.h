/* target_index.h - finds the states that an item of a requisite names. */
#pragma once

#include "proto/catalog.h"

/* The states that a target names. Equal targets give the same struct. */
struct match {
    size_t number;         /* counts the distinct targets, from 0 */
    const size_t *indexes; /* into the catalog's states, without repeats */
    size_t count;
    bool found; /* false if it names nothing; a class without states is something */
};

struct target_index;

/* It lives in arena, and borrows the catalog. */
struct target_index *target_index_new(struct arena *arena, const struct catalog *catalog);

/* kind is a module, "id" for any, or "sls". pattern is an id, a name, a class, or a glob for one. */
int target_match(struct target_index *index, const char *kind, const char *pattern, const struct match **out,
                 struct error *err);

/* "; did you mean ...?" or "", for a pattern that matched nothing. */
const char *target_hint(const struct target_index *index, const char *kind, const char *pattern);
