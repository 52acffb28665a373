/* lookup.h - Hiera lookups for one node. */
#pragma once

#include "master/data/node.h"

enum merge {
    MERGE_DEFAULT, /* as lookup_options say, else first */
    MERGE_FIRST,
    MERGE_UNIQUE,
    MERGE_HASH,
    MERGE_DEEP,
};
int merge_parse(const char *name, enum merge *out, struct error *err);

/* Belongs to one thread. It remembers its answers, which are frozen and share subtrees with the site's data. */
struct lookup;

int lookup_new(struct arena *arena, const struct node *node, struct lookup **out, struct error *err);

/* key may be dotted. *out is NULL when it is not found. */
int lookup_key(struct lookup *lookup, const char *key, enum merge merge, const struct value **out, struct error *err);

/* The same for pillar[key]: the key is taken as it stands, and pillar_data levels merge as Salt merges them. */
int lookup_pillar(struct lookup *lookup, const struct value *key, const struct value **out, struct error *err);

/* A map whose keys are the top-level keys of all the node's levels. Its items mean nothing. */
int lookup_pillar_keys(struct lookup *lookup, const struct value **out, struct error *err);
