/* hierarchy.h - hiera.yaml, checked. Without one there are the levels node, tag, OS family and common. */
#pragma once

#include "common/value.h"
#include "master/data/tree.h"

enum backend {
    BACKEND_YAML,
    BACKEND_JSON,
    BACKEND_EYAML,
    BACKEND_TERRAFORM_SELF,
    BACKEND_PILLAR,
};

/* The values are frozen strings that may hold variables. */
struct level {
    const char *name;
    enum backend backend;
    const struct value *datadir;
    const struct value *locations; /* a list */
    bool globbed;
    const struct value *mapped_source, *mapped_name; /* of mapped_paths, or NULL */
    const struct value *option;                      /* the private key of eyaml or Terraform's hostname, or NULL */
    const struct value *reach; /* a list of clean globs that match every file that the level could give any node */
};

struct hierarchy {
    const struct level *levels;
    size_t count;
    const struct value *variables; /* a list: the segments of each variable that chooses what a level gives */
};

/* Of the tree it reads only hiera.yaml. */
int hierarchy_read(struct arena *arena, const struct tree *tree, struct hierarchy *out, struct error *err);

/* Adds the part of the level's reach that one of its locations gives. */
int level_location_reach(struct arena *arena, const struct level *level, const struct value *location,
                         struct value *globs, struct error *err);

/* A glob for everything in the level's data directory, where a rendered pillar file finds its imports. */
int level_datadir_reach(struct arena *arena, const struct level *level, struct value *globs, struct error *err);
