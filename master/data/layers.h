/* layers.h - the hierarchy as it stands for one node: each level's files, and the data in them. */
#pragma once

#include "master/data/hierarchy.h"
#include "master/data/node.h"

struct source {
    const char *path;
    const struct value *data; /* a settled map, or NULL if there is no such file */
};

struct layer {
    const struct level *level;
    const char *option; /* the level's, filled in */
    struct source *sources;
    size_t count;
    const struct value *unmatched; /* a list of the globs that found nothing */
};

/* Gives one layer for each level. It fails if any of their files does not parse. */
int layers_resolve(struct arena *arena, const struct node *node, const struct layer **out, struct error *err);

/* terraform.instances of the first file that a terraform_self level gives the node, or NULL. */
const struct value *layers_terraform_instances(struct arena *arena, const struct node *node);
