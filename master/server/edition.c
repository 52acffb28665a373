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

const struct edition *edition_build(struct arena *holder, struct arena *revision_arena, const struct revision *revision,
                                    const struct census *census)
{
    static _Atomic uint64_t built;
    AUTO_ARENA struct arena *arena = arena_new();
    arena_keep(holder, arena);
    arena_keep(arena, revision_arena);
    arena_keep(arena, census->arena);
    const struct roster *roster = roster_build(arena, revision->site, census->nodes, census->count);
    struct edition *edition = NEW(arena, struct edition);
    *edition = (struct edition){ arena, ++built, revision_arena, revision, roster, roster_digests(roster) };
    return edition;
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
