/* files_tree.c - the part of files.h that walks and removes whole trees. */
#include "states/host/files.h"

#include <fcntl.h>
#include <unistd.h>

static int walk(const struct host *host, const struct place *directory, unsigned depth, tree_visitor *visit,
                tree_visitor *leave, void *context, struct error *err)
{
    if (depth > TREE_MAX_DEPTH)
        return error_set(err, "directories are nested more than %d deep", TREE_MAX_DEPTH);
    AUTO_ARENA struct arena *arena = arena_new();
    struct value *names;
    if (place_list(arena, host, directory, &names, err) < 0)
        return -1;
    FOR_EACH_ITEM(name, names) {
        AUTO_ARENA struct arena *scratch = arena_new();
        struct place *entry;
        if (place_child(scratch, host, directory, value_text(name), &entry, err) < 0)
            return -1;
        int next = place_exists(entry) ? visit(context, entry, depth, err) : VISIT_SKIP;
        if (next < 0)
            return -1;
        if (next == VISIT_ENTER && S_ISDIR(entry->info.st_mode) &&
            walk(host, entry, depth + 1, visit, leave, context, err) < 0)
            return -1;
        if (next == VISIT_ENTER && leave && leave(context, entry, depth, err) < 0)
            return -1;
    }
    return 0;
}

int files_walk(const struct host *host, const struct place *directory, tree_visitor *visit, tree_visitor *leave,
               void *context, struct error *err)
{
    return walk(host, directory, 1, visit, leave, context, err);
}

static int refuse_mount(void *context, const struct place *entry, unsigned depth, struct error *err)
{
    (void)context, (void)depth;
    if (entry->fd < 0) /* only foreseen */
        return VISIT_SKIP;
    int mounted = place_is_mount_point(entry, err);
    if (mounted < 0)
        return -1;
    if (mounted || streq(entry->path, "/"))
        return error_set(err, "not removing %s: a file system is mounted there", entry->path);
    return VISIT_ENTER;
}

int files_check_removable(const struct host *host, const struct place *place, struct error *err)
{
    if (refuse_mount(NULL, place, 0, err) < 0)
        return -1;
    return S_ISDIR(place->info.st_mode) ? walk(host, place, 1, refuse_mount, NULL, NULL, err) : 0;
}

static int unlink_entry(void *context, const struct place *entry, unsigned depth, struct error *err)
{
    (void)context, (void)depth;
    if (unlinkat(entry->dir, entry->name, S_ISDIR(entry->info.st_mode) ? AT_REMOVEDIR : 0) < 0 && errno != ENOENT)
        return error_errno(err, errno, "removing %s", entry->path);
    return 0;
}

int files_remove(struct host *host, const struct place *place, struct error *err)
{
    if (refuse_mount(NULL, place, 0, err) < 0 ||
        (S_ISDIR(place->info.st_mode) && walk(host, place, 1, refuse_mount, unlink_entry, NULL, err) < 0) ||
        unlink_entry(NULL, place, 0, err) < 0)
        return -1;
    host_sync_entry_later(host, place->dir, ".");
    return 0;
}
