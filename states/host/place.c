#include "states/host/place.h"

#include "common/fileio.h"
#include "states/host/hung.h"
#include "states/texts.h"

#include <limits.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MAX_LINKS 40
#define MAX_RESTARTS 256 /* one for each link and each ".." */
#define NOBODY ((uid_t)-1)

struct walk {
    struct arena *arena;
    const struct host *host;
    struct place *place; /* how far it has come */
    uid_t dir_owner;
    unsigned links;
    uid_t planter; /* the user who could have planted a link that was followed, or NOBODY */
    const char *planted;
};

static void release_fd(void *resource)
{
    struct place *place = resource;
    if (place->fd >= 0)
        close(take_fd(&place->fd));
}

static void release_both(void *resource)
{
    struct place *place = resource;
    release_fd(place);
    if (place->dir >= 0)
        close(take_fd(&place->dir));
}

/* Fills in what is at a place whose path, name and dir are set. */
static int look(const struct host *host, struct place *place, struct error *err)
{
    const struct foreseen_file *foreseen = table_get(&host->foreseen_files, bytes_of(place->path));
    place->foreseen = foreseen;
    place->info = (struct stat){ 0 };
    if (place->dir >= 0 && !(foreseen && foreseen->replaces)) {
        if (hung_check(host, place->path, err) < 0)
            return -1;
        place->fd = openat(place->dir, place->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
        if (place->fd < 0 ? errno != ENOENT : fstat(place->fd, &place->info) < 0)
            return error_errno(err, errno, "looking at %s", place->path);
    }
    if (foreseen) {
        place->info.st_mode = foreseen->mode;
        place->info.st_uid = foreseen->uid;
        place->info.st_gid = foreseen->gid;
        if (foreseen->content)
            place->info.st_size = (off_t)foreseen->content->size;
    }
    return 0;
}

static void extend_path(struct arena *arena, struct place *place, const char *parent, const char *name)
{
    place->path = arena_printf(arena, "%s/%s", streq(parent, "/") ? "" : parent, name);
    place->name = strrchr(place->path, '/') + 1;
}

static int start_at_root(struct walk *walk, struct error *err)
{
    struct place *place = walk->place;
    release_both(place);
    *place =
        (struct place){ .path = "/", .name = ".", .dir = fcntl(walk->host->root_fd, F_DUPFD_CLOEXEC, 0), .fd = -1 };
    if (place->dir < 0)
        return error_errno(err, errno, "opening the root");
    return look(walk->host, place, err);
}

static int descend(struct walk *walk, const char *name, struct error *err)
{
    struct place *place = walk->place;
    if (!place_exists(place)) {
        size_t gap = (size_t)((place->gap ? place->gap : place->name) - place->path);
        extend_path(walk->arena, place, place->path, name);
        place->gap = place->path + gap;
        place->foreseen = NULL;
        return 0;
    }
    if (!S_ISDIR(place->info.st_mode))
        return error_errno(err, ENOTDIR, "%s", place->path);
    int directory = take_fd(&place->fd);
    release_both(place);
    place->dir = directory;
    walk->dir_owner = place->info.st_uid;
    extend_path(walk->arena, place, place->path, name);
    return look(walk->host, place, err);
}

static int refuse_link(const struct walk *walk, struct error *err)
{
    return error_set(err,
                     "not following the link %s: uid %u could have planted it, and it leads out of that user's "
                     "directories",
                     walk->planted, walk->planter);
}

/* Whoever owns a link, or the directory that it is in, chooses where it leads. */
static int note_link(struct walk *walk, struct error *err)
{
    if (++walk->links > MAX_LINKS)
        return error_errno(err, ELOOP, "%s", walk->place->path);
    const uid_t owners[] = { walk->place->info.st_uid, walk->dir_owner };
    for (size_t i = 0; i < COUNT(owners); i++) {
        if (owner_is_trusted(walk->host, owners[i]) || owners[i] == walk->planter)
            continue;
        if (walk->planter != NOBODY)
            return refuse_link(walk, err);
        walk->planter = owners[i];
        walk->planted = walk->place->path;
    }
    return 0;
}

/* The path from the root that stands for target, seen from the place's directory, and then rest. */
static char *redirect(const struct walk *walk, const char *target, const char *rest)
{
    const char *path = walk->place->path;
    int parent = *target == '/' ? 0 : (int)(strrchr(path, '/') - path);
    return arena_printf(walk->arena, "%.*s/%s/%s", parent, path, target, rest);
}

/* Walks *path from the root. Leaves there NULL if it arrived, or else the path to start again with. */
static int walk_path(struct walk *walk, char **path, enum follow follow, struct error *err)
{
    struct place *place = walk->place;
    if (start_at_root(walk, err) < 0)
        return -1;
    char *rest = TAKE(*path);
    for (const char *name; (name = strtok_r(rest, "/", &rest));) {
        if (streq(name, "."))
            continue;
        if (streq(name, "..")) {
            *path = redirect(walk, "", rest);
            return 0;
        }
        if (descend(walk, name, err) < 0)
            return -1;
        bool last = is_made_of(rest, "/");
        if (S_ISLNK(place->info.st_mode) && (follow == FOLLOW || !last)) {
            const char *target;
            if (note_link(walk, err) < 0 || place_read_link(walk->arena, place, &target, err) < 0)
                return -1;
            *path = redirect(walk, target, rest);
            return 0;
        }
    }
    return 0;
}

static bool is_clean(const char *path)
{
    for (const char *slash = path; slash; slash = strchr(slash + 1, '/')) {
        const size_t dots = strspn(slash + (*slash == '/'), ".");
        if (*slash != '/' || (dots <= 2 && (slash[1 + dots] == '/' || !slash[1 + dots])))
            return false;
    }
    return true;
}

bool path_looks_plain(const struct host *host, const char *path)
{
    return is_clean(path) && host->foreseen_files.count == 0 && hung_cannot_be(host, path);
}

int path_open_parent(const struct host *host, const char *path)
{
    const struct open_how how = { O_PATH | O_DIRECTORY | O_CLOEXEC, .resolve = RESOLVE_NO_SYMLINKS };
    AUTO_FREE char *parent = xprintf(".%.*s", (int)(strrchr(path, '/') - path), path);
    return (int)syscall(SYS_openat2, host->root_fd, parent, &how, sizeof how);
}

static bool find_plain(struct arena *arena, const struct host *host, const char *path, enum follow follow,
                       struct place *place)
{
    if (!path_looks_plain(host, path) || (place->dir = path_open_parent(host, path)) < 0)
        return false;
    place->path = arena_strdup(arena, path);
    place->name = strrchr(place->path, '/') + 1;
    place->fd = openat(place->dir, place->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (place->fd < 0)
        return errno == ENOENT;
    return fstat(place->fd, &place->info) == 0 && (follow == NO_FOLLOW || !S_ISLNK(place->info.st_mode));
}

int place_find(struct arena *arena, const struct host *host, const char *path, enum follow follow, struct place **out,
               struct error *err)
{
    struct place *place = NEW(arena, struct place);
    place->dir = place->fd = -1;
    arena_defer(arena, release_both, place);
    struct walk walk = { .arena = arena, .host = host, .place = place, .planter = NOBODY };
    char *rest = find_plain(arena, host, path, follow, place) ? NULL : arena_strdup(arena, path);
    for (unsigned restarts = 0; rest; restarts++) {
        if (restarts > MAX_RESTARTS || strlen(rest) >= PATH_MAX)
            return error_errno(err, ENAMETOOLONG, "%s", path);
        walk.dir_owner = 0;
        if (walk_path(&walk, &rest, follow, err) < 0)
            return -1;
    }
    bool planters_own = walk.dir_owner == walk.planter ||
                        (follow == FOLLOW && S_ISDIR(place->info.st_mode) && place->info.st_uid == walk.planter);
    if (walk.planter != NOBODY && !planters_own)
        return refuse_link(&walk, err);
    *out = place;
    return 0;
}

int place_require(struct arena *arena, const struct host *host, const char *path, struct place **out, struct error *err)
{
    if (place_find(arena, host, path, FOLLOW, out, err) < 0)
        return -1;
    return place_exists(*out) ? 0 : error_missing(err, "%s does not exist", path);
}

int place_child(struct arena *arena, const struct host *host, const struct place *directory, const char *name,
                struct place **out, struct error *err)
{
    struct place *place = NEW(arena, struct place);
    *place = (struct place){ .dir = directory->fd, .fd = -1 };
    arena_defer(arena, release_fd, place);
    extend_path(arena, place, directory->path, name);
    if (look(host, place, err) < 0)
        return -1;
    *out = place;
    return 0;
}

const char *place_kind(const struct place *place)
{
    mode_t mode = place->info.st_mode;
    if (!place_exists(place))
        return NULL;
    return S_ISREG(mode) ? "file" : S_ISDIR(mode) ? "directory" : S_ISLNK(mode) ? "link" : "special file";
}

const char *path_below(const char *directory, const char *path)
{
    size_t length = streq(directory, "/") ? 0 : strlen(directory);
    return strncmp(path, directory, length) == 0 && path[length] == '/' && path[length + 1] ? path + length + 1 : NULL;
}

const char *path_beside(struct arena *arena, const char *path, const char *name)
{
    return *name == '/' ? name : arena_printf(arena, "%.*s/%s", (int)(strrchr(path, '/') - path), path, name);
}

bool places_overlap(const struct place *a, const struct place *b)
{
    return streq(a->path, b->path) || path_below(a->path, b->path) || path_below(b->path, a->path);
}

struct fd_path fd_path(int fd)
{
    struct fd_path path;
    snprintf(path.text, sizeof(path.text), "/proc/self/fd/%d", fd);
    return path;
}

int place_require_parent(const struct place *place, struct error *err)
{
    if (!place->gap)
        return 0;
    return error_missing(err, "the directory %.*s does not exist; makedirs would make it",
                         (int)(place->name - place->path - 1), place->path);
}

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
