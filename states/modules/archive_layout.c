#include "states/modules/archive_layout.h"

#include "states/host/accounts.h"
#include "states/host/identity.h"

#include <fnmatch.h>

/* Gives the path below the top, without dots or spare slashes; "" if nothing remains of it. */
static int place_member(struct arena *arena, const char *name, long strip, const char **out, struct error *err)
{
    AUTO_BUF struct buf path = { 0 };
    char *rest = arena_strdup(arena, name);
    for (const char *part; (part = strtok_r(rest, "/", &rest));) {
        if (*name == '/' || streq(part, ".."))
            return error_set(err, "the archive has a path that could lead out of the directory: %s", name);
        if (strip-- <= 0 && !streq(part, "."))
            buf_printf(&path, "%s%s", path.length ? "/" : "", part);
    }
    *out = arena_strdup(arena, buf_text(&path));
    return 0;
}

/*
 * A link's own directories are real ones, so leading ".." climb as they seem to. After a name, which may be another
 * link, they could go anywhere.
 */
static bool stays_inside(const struct layout *layout, const char *alias, const char *path, const char *target)
{
    size_t depth = 0;
    for (const char *c = path; *c; c++)
        depth += *c == '/';
    if (*target == '/') {
        const char *below = path_below(layout->top->path, target);
        target = below ? below : path_below(alias, target);
        depth = 0;
    }
    if (!target || !*target)
        return false;
    AUTO_FREE char *parts = xstrdup(target);
    char *rest = parts;
    for (const char *part; (part = strtok_r(rest, "/", &rest));) {
        if (streq(part, "..") && depth == 0)
            return false;
        depth = streq(part, "..") ? depth - 1 : streq(part, ".") ? depth : 0;
    }
    return true;
}

/* As tar does: a pattern may match from any name on, and takes all below its match. */
static bool is_excluded(const struct unpacking *unpacking, const char *path)
{
    FOR_EACH_ITEM(glob, unpacking->exclude)
        for (const char *tail = path; tail; tail = strchr(tail, '/') ? strchr(tail, '/') + 1 : NULL)
            if (fnmatch(value_text(glob), tail, FNM_LEADING_DIR) == 0)
                return true;
    return false;
}

static int fresh_attributes(const struct host *host, const struct member *member, const struct unpacking *unpacking,
                            struct attributes *out, struct error *err)
{
    *out = member->attributes;
    if (unpacking->no_modes && out->mode != UNDECLARED)
        out->mode &= ACCESSPERMS & ~host->umask;
    if (unpacking->no_owners || identity_uid() != 0) {
        out->uid = out->gid = UNDECLARED;
        return 0;
    }
    const struct user *user = NULL;
    const struct user_group *group = NULL;
    if (!unpacking->numeric_owners &&
        ((member->user && *member->user && user_find(host, member->user, &user, err) < 0) ||
         (member->group && *member->group && group_find(host, member->group, &group, err) < 0)))
        return -1;
    out->uid = user ? user->uid : out->uid;
    out->gid = group ? group->gid : out->gid;
    return 0;
}

/* A hard link to a symbolic link is made as another like it. */
static int fill_file(const struct archive *archive, const struct member *member, const struct unpacking *unpacking,
                     struct layout *layout, struct layout_entry *entry, struct error *err)
{
    struct extent extent = { member->sparse ? archive->sparse_fd : archive->fd, member->offset };
    if (!member->link)
        return content_of_extent(layout->arena, extent, member->size, &entry->content, err);
    const char *path;
    const char *link = transform_apply(layout->arena, &unpacking->transform, NAME_OF_ORIGINAL, member->link);
    if (place_member(layout->arena, link, unpacking->strip, &path, err) < 0)
        return -1;
    const struct layout_entry *original = layout_find(layout, path);
    if (!original || original->type == S_IFDIR)
        return error_set(err, "%s in the archive is a hard link to no earlier file of it", member->path);
    entry->type = original->type;
    entry->target = original->target;
    entry->content = original->content;
    entry->sparse = original->sparse;
    entry->same_as = layout_find(layout, entry->path) ? NULL : original;
    return 0;
}

int archive_lay_out(const struct host *host, const struct archive *archive, const struct unpacking *unpacking,
                    struct layout *layout, struct error *err)
{
    for (const struct member *member = archive->members; member < archive->members + archive->count; member++) {
        struct layout_entry entry = { .type = member->type, .declared = NO_ATTRIBUTES, .sparse = member->sparse };
        bool flat = archive->zip && unpacking->no_directories;
        const char *name = transform_apply(layout->arena, &unpacking->transform, NAME_OF_MEMBER, member->path);
        if (place_member(layout->arena, name, unpacking->strip, &entry.path, err) < 0)
            return -1;
        if (!*entry.path || is_excluded(unpacking, member->path) || (flat && member->type == S_IFDIR))
            continue;
        if (!member->type)
            return error_set(err, "the archive has a device or a pipe, which --exclude would pass over: %s",
                             member->path);
        entry.path = flat ? basename(entry.path) : entry.path;
        entry.mtime = unpacking->no_times ? (struct number){ 0 } : member->mtime;
        if (member->type == S_IFLNK)
            entry.target = transform_apply(layout->arena, &unpacking->transform, NAME_OF_TARGET, member->link);
        if (entry.type == S_IFREG && fill_file(archive, member, unpacking, layout, &entry, err) < 0)
            return -1;
        if (entry.target && !stays_inside(layout, unpacking->alias, entry.path, entry.target))
            return error_set(err, "the archive has a link that could lead out of the directory: %s", member->path);
        if (fresh_attributes(host, member, unpacking, &entry.fresh, err) < 0 || layout_add(layout, entry, err) < 0)
            return -1;
    }
    return 0;
}
