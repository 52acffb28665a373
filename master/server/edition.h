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

struct product {
    const struct package *package; /* NULL if it did not compile */
    struct footing footing;
};

/* Compiles and packs a node's catalog, on any thread. classes is NULL for its own. Even a failure sets *out. */
int edition_package(struct arena *arena, const struct edition *edition, struct packer *packer,
                    const struct profile *profile, const struct value *classes, struct product *out, struct error *err);

/* Whether the same profile would get the same catalog from edition. */
bool footing_holds(const struct footing *footing, const struct edition *edition);
