/* reach.h - the data files of a site, whichever node would read them, and what leads a node to each. */
#pragma once

#include "master/data/hierarchy.h"
#include "master/data/site.h"

/* A file comes once for each path of a level that can give it. */
struct reached {
    const struct tree_file *file;
    const struct level *level;
    bool imported;    /* no path gives it, but a pillar file may import or include it */
    bool fixed;       /* the path has no variable, so every node gets it */
    const char *fact; /* if nothing but reported facts chooses it, the first of them */
};

struct reach {
    struct reached *items;
    size_t count;
};

struct reach site_reach(struct arena *arena, const struct site *site);

/* The file's top-level map, or NULL if it does not parse or only a render can tell. */
const struct value *reached_map(const struct site *site, const struct reached *reached);
