/* site_parts.h - the inside of a site, shared within master/data only. */
#pragma once

#include "master/data/datafile.h"
#include "master/data/eyaml.h"
#include "master/data/hierarchy.h"
#include "master/data/inventory.h"
#include "master/data/site.h"

struct site {
    const struct tree *tree;
    const char *environment; /* from the options, or NULL */
    struct hierarchy hierarchy;
    const struct value *choosing_facts; /* see scope.h */
    const struct inventory *inventory;
    const struct value *class_roots;
    struct template_limits limits;
    const struct value *samples; /* the files of facts/, by name without ".json" */
    struct datafiles *files;
    struct eyaml *eyaml;
};

/* %{environment} for the node of that name. */
const char *site_environment(struct arena *arena, const struct site *site, const char *name);
