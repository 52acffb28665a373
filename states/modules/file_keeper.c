#include "states/modules/file_keeper.h"

#include "states/modules/file_common.h"
#include "states/modules/pkgrepo.h"
#include "states/modules/ssh_common.h"
#include "states/patterns.h"

struct keeper {
    struct arena *arena;
    const struct host *host;
    const char *top;
    struct patterns exclude;
    struct value *kept; /* a path to whether all below it is kept too */
};

void keeper_add(struct keeper *keeper, const char *path, bool whole)
{
    char *way = arena_strdup(keeper->arena, path);
    map_set_bool(keeper->kept, way, whole || map_bool(keeper->kept, way));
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

static void keep_name(struct keeper *keeper, const char *name, enum follow follow)
{
    AUTO_ARENA struct arena *scratch = arena_new();
    struct place *place;
    struct error ignored; /* its own state reports that */
    if (place_find(scratch, keeper->host, name, follow, &place, &ignored) == 0 && path_below(keeper->top, place->path))
        keeper_add(keeper, path_below(keeper->top, place->path), true);
}

/* path may be NULL. */
static void keep_file(struct keeper *keeper, const char *path)
{
    if (!path)
        return;
    keep_name(keeper, path, NO_FOLLOW);
    keep_name(keeper, path, FOLLOW);
}

static bool leaves_backup(const char *function)
{
    static const char *const editors[] = { "file.blockreplace", "file.replace", "file.comment", "file.uncomment" };
    for (size_t i = 0; i < COUNT(editors); i++)
        if (streq(function, editors[i]))
            return true;
    return false;
}

static bool leaves_its_name(const char *function)
{
    if (streq(function, "file.absent") || streq(function, "file.missing"))
        return false;
    return starts_with(function, "file.") || starts_with(function, "ini.") || starts_with(function, "archive.");
}

static void keep_managed(struct keeper *keeper, const struct state *state)
{
    keep_name(keeper, state->name, NO_FOLLOW);
    if (!streq(state->function, "file.symlink"))
        keep_name(keeper, state->name, FOLLOW);
    const char *ending = leaves_backup(state->function) ? backup_ending(map_get(state->args, "backup")) : NULL;
    if (ending)
        keep_name(keeper, arena_printf(keeper->arena, "%s%s", state->name, ending), NO_FOLLOW);
    const char *moved = map_text(state->args, "backupname");
    if (moved)
        keep_name(keeper, path_beside(keeper->arena, state->name, moved), NO_FOLLOW);
    for (size_t i = 0; streq(state->function, "file.recurse") && i < state->content_count; i++) {
        const struct content *content = &state->contents[i];
        const char *name = arena_printf(keeper->arena, "%s/%s", state->name, content->name);
        if (!ends_with(name, "/") || content->size > 0) /* no directory */
            keep_name(keeper, name, NO_FOLLOW);
        if (!ends_with(name, "/"))
            keep_name(keeper, name, FOLLOW);
    }
}

/* What a state writes that is not named by its name, or NULL. */
static const char *path_in_arguments(const struct keeper *keeper, const struct state *state)
{
    static const struct {
        const char *function, *argument, *usual;
    } writers[] = {
        { "git.latest", "target" },
        { "sysctl.present", "config", SYSCTL_DROP_IN },
    };
    if (starts_with(state->function, "ssh_") && !ends_with(state->function, ".absent"))
        return ssh_file_path(keeper->arena, keeper->host, state);
    for (size_t i = 0; i < COUNT(writers); i++) {
        if (!streq(state->function, writers[i].function))
            continue;
        const char *given = map_text(state->args, writers[i].argument);
        return given ? given : writers[i].usual;
    }
    return NULL;
}

static int keep_excluded(void *context, const struct place *entry, unsigned depth, struct error *err)
{
    (void)depth;
    struct keeper *keeper = context;
    const char *path = path_below(keeper->top, entry->path);
    int excluded = patterns_match(&keeper->exclude, path, err);
    if (excluded == 1)
        keeper_add(keeper, path, true);
    return excluded < 0 ? -1 : excluded ? VISIT_SKIP : VISIT_ENTER;
}

int keeper_new(const struct host *host, const struct plan *plan, const struct place *directory,
               const struct value *exclude, struct keeper **out, struct error *err)
{
    if (streq(directory->path, "/"))
        return error_set(err, "not cleaning /");
    struct keeper *keeper = NEW(plan->arena, struct keeper);
    *keeper = (struct keeper){ plan->arena, host, directory->path, .kept = value_map(plan->arena) };
    /* Whatever the order of the states: else each run would remove what the last one made. */
    for (size_t i = 0; i < plan->catalog->state_count; i++) {
        const struct state *state = &plan->catalog->states[i];
        if (leaves_its_name(state->function) && state->name[0] == '/')
            keep_managed(keeper, state);
        keep_file(keeper, path_in_arguments(keeper, state));
        const struct value *paths =
            streq(state->function, "pkgrepo.managed") ? repo_paths(plan->arena, host, state) : NULL;
        FOR_EACH_ITEM(path, paths)
            keep_file(keeper, value_text(path));
    }
    if (patterns_compile(plan->arena, exclude, &keeper->exclude, err) < 0 ||
        (exclude && files_walk(host, directory, keep_excluded, NULL, keeper, err) < 0))
        return -1;
    *out = keeper;
    return 0;
}
