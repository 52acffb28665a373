#include "states/modules/file_keeper.h"

#include "states/claims.h"
#include "states/patterns.h"

struct keeper {
    struct arena *arena;
    const struct host *host;
    const char *top;
    struct patterns exclude;
    struct value *kept; /* a path to whether all below it is kept too */
};

/* Keeps path, all below it and the way to it. */
static void keep(struct keeper *keeper, const char *path)
{
    char *way = arena_strdup(keeper->arena, path);
    map_set_bool(keeper->kept, way, true);
    for (char *slash; (slash = strrchr(way, '/'));) {
        *slash = '\0';
        if (!map_get(keeper->kept, way))
            map_set_bool(keeper->kept, way, false);
    }
}

bool keeper_keeps(const struct keeper *keeper, const char *path)
{
    if (map_get(keeper->kept, path))
        return true;
    AUTO_FREE char *parent = xstrdup(path);
    for (char *slash; (slash = strrchr(parent, '/'));) {
        *slash = '\0';
        if (map_bool(keeper->kept, parent))
            return true;
    }
    return false;
}

static void keep_claimed(void *self, const char *name, enum follow follow)
{
    struct keeper *keeper = self;
    AUTO_ARENA struct arena *scratch = arena_new();
    struct place *place;
    struct error ignored; /* its own state reports that */
    if (place_find(scratch, keeper->host, name, follow, &place, &ignored) == 0 && path_below(keeper->top, place->path))
        keep(keeper, path_below(keeper->top, place->path));
}

static int keep_excluded(void *context, const struct place *entry, unsigned depth, struct error *err)
{
    (void)depth;
    struct keeper *keeper = context;
    const char *path = path_below(keeper->top, entry->path);
    int excluded = patterns_match(&keeper->exclude, path, err);
    if (excluded == 1)
        keep(keeper, path);
    return excluded < 0 ? -1 : excluded ? VISIT_SKIP : VISIT_ENTER;
}

int keeper_new(const struct host *host, const struct plan *plan, const struct place *directory,
               const struct value *exclude, struct keeper **out, struct error *err)
{
    if (streq(directory->path, "/"))
        return error_set(err, "not cleaning /");
    struct keeper *keeper = NEW(plan->arena, struct keeper);
    *keeper = (struct keeper){ plan->arena, host, directory->path, .kept = value_map(plan->arena) };
    const struct claims claims = { plan->arena, host, keep_claimed, keeper };
    /* Whatever the order of the states: else each run would remove what the last one made. */
    for (size_t i = 0; i < plan->catalog->state_count; i++) {
        const struct state *state = &plan->catalog->states[i];
        const struct state_type *type = state_type_find(state->function);
        if (type && type->claim)
            type->claim(&claims, state);
    }
    if (patterns_compile(plan->arena, exclude, &keeper->exclude, err) < 0 ||
        (exclude && files_walk(host, directory, keep_excluded, NULL, keeper, err) < 0))
        return -1;
    *out = keeper;
    return 0;
}
