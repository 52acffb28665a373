#include "states/host/place.h"

#include "states/host/hung.h"
#include "states/texts.h"

#include <fcntl.h>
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
