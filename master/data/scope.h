/* scope.h - the variables that %{...} reads, and which facts lie behind them. */
#pragma once

#include "master/data/node.h"

struct scope {
    const struct node *node;
    bool in_hierarchy;                      /* there a node's name stands in for the host name that it reports */
    const struct value *local_name, *local; /* the variable of mapped_paths, or NULL */
};

/* *out is NULL for a variable that is not set. */
int scope_read(struct arena *arena, const struct scope *scope, const char *variable, const struct value **out,
               struct error *err);

/* Whether the master answers for the variable, whatever the node reports. */
bool scope_is_trusted(const char *variable);

/* Whether only Puppet sets it: from a certificate, on its server or in a class. */
bool scope_is_puppets_own(const struct value *segments);

/* Whether, in the hierarchy, it is an enrolled node's name or tags. */
bool scope_is_granted(struct arena *arena, const char *variable);

/*
 * The facts by which a node can choose among the site's levels, but for its name and os.*: a map from each one's
 * dotted path to its segments.
 */
const struct value *scope_choosing_facts(struct arena *arena, const struct value *variables);
