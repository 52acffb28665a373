#include "master/server/edition.h"

struct census census_take(struct arena *holder, const struct fleet *fleet)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct census census = { arena };
    arena_keep(holder, arena);
    FOR_EACH_IN_TABLE(struct member, member, &fleet->by_name) {
        if (member->admitted) {
            arena_keep(arena, member->profile->arena);
            PUSH(arena, census.nodes, census.count, member->profile->input);
        }
    }
    return census;
}

/* previous is an earlier roster of the revision, or NULL. */
static const struct edition *build(struct arena *holder, struct arena *revision_arena, const struct revision *revision,
                                   const struct roster *previous, const struct census *census)
{
    AUTO_ARENA struct arena *arena = arena_new();
    arena_keep(holder, arena);
    arena_keep(arena, revision_arena);
    arena_keep(arena, census->arena);
    const struct roster *roster = previous ? roster_update(arena, previous, census->nodes, census->count)
                                           : roster_build(arena, revision->site, census->nodes, census->count);
    struct edition *edition = NEW(arena, struct edition);
    *edition = (struct edition){ arena, revision_arena, revision, roster, roster_digests(roster) };
    return edition;
}

const struct edition *edition_build(struct arena *holder, struct arena *revision_arena, const struct revision *revision,
                                    const struct census *census)
{
    return build(holder, revision_arena, revision, NULL, census);
}

const struct edition *edition_update(struct arena *holder, const struct edition *old, const struct census *census)
{
    return build(holder, old->revision_arena, old->revision, old->roster, census);
}

int edition_package(struct arena *arena, const struct edition *edition, struct packer *packer,
                    const struct profile *profile, const struct value *classes, struct product *out, struct error *err)
{
    const struct compile_request request = { profile->input, edition->roster, classes };
    struct catalog catalog;
    *out = (struct product){ .footing = { edition->revision->id, .reads_roster = true, edition->digests.peers } };
    if (compile_node(edition->revision->compiler, arena, &request, &catalog, err) < 0 ||
        package_build(arena, packer, &catalog, &out->package, err) < 0)
        return -1;
    out->footing.reads_roster = catalog.reads_roster;
    return 0;
}

bool footing_holds(const struct footing *footing, const struct edition *edition)
{
    return streq(footing->revision.text, edition->revision->id.text) &&
           (!footing->reads_roster || digest_equal(footing->peers, edition->digests.peers));
}

int edition_load(struct arena *holder, int state_dir, const char *id, const struct site_options *options,
                 const struct census *census, const struct edition **out, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct revision *revision;
    if (revision_load(arena, state_dir, id, &revision, err) < 0 || revision_open(arena, revision, options, err) < 0)
        return -1;
    *out = edition_build(holder, arena, revision, census);
    return 0;
}
