/* intake.h - makes a verified root whole and keeps it, wherever it came from. */
#pragma once

#include "agent/cache.h"

/* Where missing objects come from. fetch stores in the cache all that names, a list, holds. */
struct supplier {
    int (*fetch)(void *self, struct cache *cache, const struct value *names, struct error *err);
    void *self;
};

/* Whether this agent has all the state functions that the catalog uses. */
int intake_check_features(const struct root *root, struct error *err);

/*
 * Fetches the missing parts, then the objects that they name. needed is the names of all that the root needs. With no
 * supplier it only checks.
 */
int intake_complete(struct arena *arena, const struct supplier *supplier, struct cache *cache, const struct root *root,
                    const struct value **needed, struct error *err);

/* Makes a whole root the cached one, and the oldest that will be accepted from now on. */
int intake_keep(struct enrolment *enrolment, struct cache *cache, struct bytes sealed, const struct root *root,
                const struct value *needed, struct error *err);
