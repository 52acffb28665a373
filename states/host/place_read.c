/* place_read.c - the part of place.h that reads what was found. */
#include "common/fileio.h"
#include "states/host/identity.h"
#include "states/host/place.h"

#include <limits.h>
#include <unistd.h>

int place_open(const struct place *place, int flags, struct error *err)
{
    flags |= O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
    AUTO_CLOSE int fd =
        S_ISDIR(place->info.st_mode) ? openat(place->fd, ".", flags) : openat(place->dir, place->name, flags);
    struct stat opened;
    if (fd < 0 || fstat(fd, &opened) < 0)
        return error_errno(err, errno, "opening %s", place->path);
    if (opened.st_dev != place->info.st_dev || opened.st_ino != place->info.st_ino)
        return error_set(err, "%s was replaced while it was being looked at", place->path);
    return take_fd(&fd);
}

static const struct content *foreseen_content(const struct place *place)
{
    return place->foreseen ? place->foreseen->content : NULL;
}

static int read_file(const struct place *place, struct buf *out, struct error *err)
{
    if (!S_ISREG(place->info.st_mode))
        return error_set(err, "%s is a %s, not a regular file", place->path, place_kind(place));
    if (foreseen_content(place))
        return content_read(foreseen_content(place), out, err);
    AUTO_CLOSE int fd = place_open(place, O_RDONLY, err);
    if (fd < 0)
        return -1;
    return fd_read_all(fd, PLACE_MAX_READ, out, err) < 0 ? error_wrap(err, "reading %s", place->path) : 0;
}

int place_read(struct arena *arena, const struct place *place, struct bytes *out, struct error *err)
{
    AUTO_BUF struct buf text = { 0 };
    if (place_exists(place) && read_file(place, &text, err) < 0)
        return -1;
    *out = (struct bytes){ arena_copy(arena, text.data, text.length), text.length };
    return 0;
}

int host_read(struct arena *arena, const struct host *host, const char *path, struct bytes *out, struct error *err)
{
    AUTO_ARENA struct arena *scratch = arena_new();
    struct place *place;
    return place_find(scratch, host, path, FOLLOW, &place, err) < 0 ? -1 : place_read(arena, place, out, err);
}

int place_content(struct arena *arena, const struct place *place, const struct content **out, struct error *err)
{
    if (foreseen_content(place)) {
        *out = foreseen_content(place);
        return 0;
    }
    if (S_ISREG(place->info.st_mode) && (uint64_t)place->info.st_size > PLACE_MAX_HELD) {
        int fd = place_open(place, O_RDONLY, err);
        return fd < 0 ? -1 : content_of_file(arena, close_with(arena, fd), out, err);
    }
    struct bytes bytes;
    if (!place_exists(place))
        return error_missing(err, "%s does not exist", place->path);
    if (place_read(arena, place, &bytes, err) < 0)
        return -1;
    *out = content_of(arena, bytes);
    return 0;
}

/* It reads no more than is needed to tell that the file is longer. */
static int has_digest(int fd, const struct content *content)
{
    struct hasher hasher;
    hasher_start(&hasher);
    char piece[KIB(64)];
    ssize_t got = 1;
    for (uint64_t total = 0; got > 0 && total <= content->size; total += (uint64_t)got) {
        if ((got = TEMP_FAILURE_RETRY(read(fd, piece, sizeof(piece)))) < 0)
            return -1;
        hasher_add(&hasher, (struct bytes){ piece, (size_t)got });
    }
    return digest_equal(hasher_finish(&hasher), content->digest);
}

int place_holds(const struct place *place, const struct content *content, struct error *err)
{
    if ((uint64_t)place->info.st_size != content->size)
        return 0;
    if (foreseen_content(place))
        return digest_equal(foreseen_content(place)->digest, content->digest);
    AUTO_CLOSE int fd = place_open(place, O_RDONLY, err);
    if (fd < 0)
        return -1;
    const int same = has_digest(fd, content);
    return same < 0 ? error_errno(err, errno, "reading %s", place->path) : same;
}

int place_read_link(struct arena *arena, const struct place *place, const char **out, struct error *err)
{
    if (place->foreseen && place->foreseen->target) {
        *out = place->foreseen->target;
        return 0;
    }
    char target[PATH_MAX];
    ssize_t length = readlinkat(place->fd, "", target, sizeof(target));
    if (length < 0)
        return error_errno(err, errno, "reading the link %s", place->path);
    *out = arena_copy(arena, target, (size_t)length);
    return 0;
}

int place_list(struct arena *arena, const struct host *host, const struct place *place, struct value **out,
               struct error *err)
{
    *out = value_list(arena);
    if (place->fd >= 0 && dir_list(arena, place->fd, out, err) < 0)
        return error_wrap(err, "%s", place->path);
    FOR_EACH_ENTRY(name, unused, map_get(host->foreseen_entries, place->path)) {
        struct stat info;
        if (place->fd < 0 || fstatat(place->fd, value_text(name), &info, AT_SYMLINK_NOFOLLOW) < 0)
            list_add(*out, name);
    }
    return 0;
}

/* The device number misses bind mounts, and statx knows of mounts only from Linux 5.8. */
static int find_mount_id(int fd, long *out, struct error *err)
{
    static const char label[] = "\nmnt_id:";
    AUTO_FREE char *path = xprintf("/proc/self/fdinfo/%d", fd);
    AUTO_IDENTITY struct identity acting = identity_suspend();
    AUTO_BUF struct buf text = { 0 };
    if (file_read(AT_FDCWD, path, KIB(64), &text, err) < 0)
        return -1;
    const char *line = strstr(buf_text(&text), label);
    if (!line)
        return error_set(err, "%s names no mount", path);
    *out = strtol(line + strlen(label), NULL, 10);
    return 0;
}

int place_is_mount_point(const struct place *place, struct error *err)
{
    long own = 0, parents = 0;
    if (find_mount_id(place->fd, &own, err) < 0 || find_mount_id(place->dir, &parents, err) < 0)
        return -1;
    return own != parents;
}
