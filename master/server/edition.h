/* edition.h - a revision, with the roster of all nodes resolved against it. It never changes. */
#pragma once

#include "master/server/fleet.h"
#include "master/server/revision.h"

struct edition {
    struct arena *arena; /* keep it to use the edition */
    struct arena *revision_arena;
    const struct revision *revision;
    const struct roster *roster;
    struct roster_digests digests;
};

/* The enrolled nodes at one moment, for another thread. */
struct census {
    struct arena *arena;
    struct node_input *nodes;
    size_t count;
};

/* What these give lasts as long as holder. */
struct census census_take(struct arena *holder, const struct fleet *fleet);
const struct edition *edition_build(struct arena *holder, struct arena *revision_arena, const struct revision *revision,
                                    const struct census *census);
const struct edition *edition_update(struct arena *holder, const struct edition *old, const struct census *census);
int edition_load(struct arena *holder, int state_dir, const char *id, const struct site_options *options,
                 const struct census *census, const struct edition **out, struct error *err);

/* catalog is NULL if it did not compile. */
struct footing footing_of(const struct edition *edition, const struct catalog *catalog);
/* Whether the same profile would get the same catalog from edition. */
bool footing_holds(const struct footing *footing, const struct edition *edition);
