/* classify.h - which classes a node gets, from the site:: keys and its tags. */
#pragma once

#include "master/data/class_name.h"
#include "master/data/lookup.h"

struct classification {
    const struct value *classes; /* frozen: names as they were written, each with its position */
    int64_t interval;            /* as in struct catalog */
    int64_t chaos_seed;
};

/* The keys that it reads are each of the prefixes with each of the names. Both end with NULL. */
extern const char *const site_key_prefixes[], *const site_key_names[];

int classify(struct arena *arena, const struct node *node, struct lookup *lookup, struct classification *out,
             struct error *err);

/* The classes of all tags, and those that are skipped, as maps from dotted names to names as they were written. */
int classify_whole_site(struct arena *arena, struct lookup *lookup, struct value **listed, struct value **skipped,
                        struct error *err);
