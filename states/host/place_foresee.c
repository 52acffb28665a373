/* place_foresee.c - the part of place.h that records what a dry run would have left. */
#include "states/host/place.h"

#include <fcntl.h>

static void foresee_entry(struct host *host, const char *path)
{
    const char *name = strrchr(path, '/') + 1;
    const char *directory = arena_copy(host->arena, path, (size_t)MAX(name - path - 1, 1));
    if (!map_get(host->foreseen_entries, directory))
        map_set(host->foreseen_entries, directory, value_map(host->arena));
    map_set_bool(map_get(host->foreseen_entries, directory), arena_strdup(host->arena, name), true);
}

/* The entries of an archive share one descriptor. */
static const struct extent *hold_open(struct host *host, const struct extent *extent)
{
    const struct extent *last = host->foreseen_source;
    struct stat held, wanted;
    bool same = last && fstat(last->fd, &held) == 0 && fstat(extent->fd, &wanted) == 0 &&
                held.st_dev == wanted.st_dev && held.st_ino == wanted.st_ino;
    struct extent *copy = NEW(host->arena, struct extent);
    *copy = (struct extent){ same ? last->fd : close_with(host->arena, fcntl(extent->fd, F_DUPFD_CLOEXEC, 0)),
                             extent->offset };
    return host->foreseen_source = copy;
}

void place_foresee(struct host *host, const char *path, const struct foreseen_file *file)
{
    struct foreseen_file *copy = NEW(host->arena, struct foreseen_file);
    const struct foreseen_file *earlier = table_get(&host->foreseen_files, bytes_of(path));
    *copy = earlier && !file->replaces ? *earlier : *file;
    copy->mode = file->mode;
    copy->uid = file->uid;
    copy->gid = file->gid;
    if (file->replaces)
        foresee_entry(host, path);
    if (file->target)
        copy->target = arena_strdup(host->arena, file->target);
    if (file->content) {
        struct content *content = NEW(host->arena, struct content);
        *content = *file->content;
        if (content->data)
            content->data = arena_copy(host->arena, content->data, content->size);
        if (content->extent)
            content->extent = hold_open(host, content->extent);
        copy->content = content;
    }
    table_put(&host->foreseen_files, bytes_of(arena_strdup(host->arena, path)), copy);
}
