/* selection.h - an operator's request that names a target. */
#pragma once

#include "master/server/client.h"

struct chosen {
    struct member *member;
    const struct roster_entry *entry;
};

/* The enrolled nodes that target matches in the present edition, sorted by name. There may be none. */
int choose_nodes(struct arena *arena, const struct master *master, const char *target, const struct chosen **nodes,
                 size_t *count, struct error *err);

struct targeted_request {
    struct client *client; /* its arena holds the body and the list of nodes */
    const struct value *body;
    const struct chosen *nodes; /* enrolled, and sorted by name */
    size_t count;
};

typedef int targeted_handler(struct master *master, const struct targeted_request *request, struct error *err);

/*
 * Calls then once the edition is up to date, with the nodes that the body's "target" matches, or all if it has none. A
 * target that matches none fails the request. With rescan the site's files are looked at first.
 */
int select_nodes(struct master *master, const struct peer *peer, const struct value *body, bool rescan,
                 targeted_handler *then);

/* The same for a request that must have a target. */
int select_named_nodes(struct master *master, const struct peer *peer, const struct value *body, bool rescan,
                       targeted_handler *then, struct error *err);
