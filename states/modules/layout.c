#include "states/modules/layout.h"

static void release_index(void *index)
{
    table_free(index);
}

int layout_find_top(struct arena *arena, const struct host *host, const char *path, struct place **out,
                    struct error *err)
{
    if (place_find(arena, host, path, FOLLOW, out, err) < 0)
        return -1;
    if (place_exists(*out) && !S_ISDIR((*out)->info.st_mode))
        return error_set(err, "%s is a %s, not a directory", (*out)->path, place_kind(*out));
    return 0;
}

struct layout *layout_new(struct arena *arena, struct place *top)
{
    struct layout *layout = NEW(arena, struct layout);
    *layout = (struct layout){ arena, top, NO_ATTRIBUTES, NO_ATTRIBUTES, .max_listed = MAX_LISTED };
    arena_defer(arena, release_index, &layout->index);
    return layout;
}

struct layout_entry *layout_find(const struct layout *layout, const char *path)
{
    return table_get(&layout->index, bytes_of(path));
}

static int add(struct layout *layout, struct layout_entry entry, unsigned depth, struct error *err)
{
    if (depth > TREE_MAX_DEPTH || layout->count >= LAYOUT_MAX_ENTRIES)
        return error_set(err, "there are more than %d entries, or %d levels", LAYOUT_MAX_ENTRIES, TREE_MAX_DEPTH);
    const char *slash = strrchr(entry.path, '/');
    const char *above = slash ? arena_copy(layout->arena, entry.path, (size_t)(slash - entry.path)) : "";
    if (*entry.path && !layout_find(layout, above) &&
        add(layout, (struct layout_entry){ above, S_IFDIR, layout->directories, NO_ATTRIBUTES }, depth + 1, err) < 0)
        return -1;
    entry.parent = *entry.path ? layout_find(layout, above) : NULL;
    if (entry.parent && entry.parent->type != S_IFDIR)
        return error_set(err, "%s lies below %s, which is no directory", entry.path, above);
    struct layout_entry *slot = layout_find(layout, entry.path);
    if (slot && slot->type != entry.type)
        return error_set(err, "%s is given twice, as different kinds of thing", entry.path);
    entry.path = slot ? slot->path : arena_strdup(layout->arena, entry.path);
    if (!slot) {
        slot = NEW(layout->arena, struct layout_entry);
        PUSH(layout->arena, layout->entries, layout->count, slot);
        table_put(&layout->index, bytes_of(entry.path), slot);
    }
    *slot = entry;
    return 0;
}

int layout_add(struct layout *layout, struct layout_entry entry, struct error *err)
{
    return add(layout, entry, 0, err);
}

struct copying {
    struct layout *layout;
    const char *source;
    bool preserve;
};

static int add_copied(void *context, const struct place *place, unsigned depth, struct error *err)
{
    const struct copying *copying = context;
    struct arena *arena = copying->layout->arena;
    const struct stat *info = &place->info;
    struct layout_entry entry = { depth ? path_below(copying->source, place->path) : "", info->st_mode & S_IFMT,
                                  NO_ATTRIBUTES, NO_ATTRIBUTES };
    /* A copy with another owner must not run as that owner. */
    entry.fresh.mode = info->st_mode & (copying->preserve || S_ISDIR(info->st_mode) ? ALLPERMS : ACCESSPERMS);
    if (copying->preserve) {
        entry.fresh = (struct attributes){ info->st_uid, info->st_gid, entry.fresh.mode };
        entry.mtime = (struct number){ place->fd >= 0, info->st_mtime };
    }
    if (S_ISLNK(info->st_mode))
        entry.chooser = info->st_uid;
    if (S_ISREG(info->st_mode))
        entry.origin = arena_strdup(arena, place->path);
    else if (!S_ISLNK(info->st_mode) && !S_ISDIR(info->st_mode))
        return error_set(err, "%s is a special file, which is not copied", place->path);
    if (S_ISLNK(info->st_mode) && place_read_link(arena, place, &entry.target, err) < 0)
        return -1;
    return layout_add(copying->layout, entry, err) < 0 ? -1 : VISIT_ENTER;
}

int layout_add_copy(struct layout *layout, const struct host *host, const struct place *source, bool preserve,
                    struct error *err)
{
    struct copying copying = { layout, source->path, preserve };
    if (add_copied(&copying, source, 0, err) < 0)
        return -1;
    return S_ISDIR(source->info.st_mode) ? files_walk(host, source, add_copied, NULL, &copying, err) : 0;
}
