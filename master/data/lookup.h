/* lookup.h - Hiera lookups for one node. */
#pragma once

#include "master/data/layers.h"
#include "master/data/merge.h"

/* Belongs to one thread. It remembers its answers, which are frozen and share subtrees with the site's data. */
struct lookup;

int lookup_new(struct arena *arena, const struct node *node, struct lookup **out, struct error *err);

/* key may be dotted. *out is NULL when it is not found. */
int lookup_key(struct lookup *lookup, const char *key, enum merge merge, const struct value **out, struct error *err);

/* The same for pillar[key]: the key is taken as it stands, and pillar_data levels merge as Salt merges them. */
int lookup_pillar(struct lookup *lookup, const struct value *key, const struct value **out, struct error *err);

/* A map whose keys are the top-level keys of all the node's levels. Its items mean nothing. */
const struct value *lookup_pillar_keys(struct lookup *lookup);

/* terraform.self.tags, or NULL. It reads nothing else under terraform, so it needs no private key. */
int lookup_terraform_tags(struct lookup *lookup, const struct value **out, struct error *err);

/* How lookup_key goes about a key. */
struct route {
    const struct value *root; /* the part of the key that is sought in the files */
    struct strategy strategy;
    const struct value *conversion; /* convert_to, or NULL */
    const struct layer *layers;
    size_t layer_count;
};
int lookup_route(struct lookup *lookup, const char *key, enum merge merge, struct route *out, struct error *err);
