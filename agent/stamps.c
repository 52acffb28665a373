#include "agent/stamps.h"

#include "common/clock.h"
#include "common/fileio.h"
#include "states/host/accounts.h"
#include "states/host/place.h"
#include "states/requisite.h"

#include <signal.h>
#include <time.h>

struct stamps {
    struct digest salt;
    struct bytes known;
    struct table by_digest; /* the known ones */
    struct buf kept;
    int parent; /* the last state's directory, which stays open only while nothing is enforced */
    struct bytes parent_path;
};

static void release(void *resource)
{
    struct stamps *stamps = resource;
    table_free(&stamps->by_digest);
    buf_free(&stamps->kept);
    close_fd(&stamps->parent);
}

struct stamps *stamps_new(struct arena *arena, const char *catalog_id, struct bytes known)
{
    AUTO_BUF struct buf salt = { 0 };
    struct error ignored;
    if (file_read(AT_FDCWD, "/proc/sys/kernel/random/boot_id", KIB(1), &salt, &ignored) < 0)
        return NULL;
    buf_printf(&salt, "%s %lld " REEVE_VERSION, catalog_id, (long long)(clock_wall() / HOURS(24)));
    struct stamps *stamps = NEW(arena, struct stamps);
    *stamps = (struct stamps){ digest_bytes(buf_bytes(&salt)), known, .parent = -1 };
    for (size_t at = 0; at + DIGEST_BYTES <= known.length; at += DIGEST_BYTES)
        table_put(&stamps->by_digest, (struct bytes){ known.data + at, DIGEST_BYTES }, stamps);
    arena_defer(arena, release, stamps);
    return stamps;
}

static bool is_listed(const char *const *words, const char *word)
{
    while (*words && !streq(*words, word))
        words++;
    return *words != NULL;
}

/* With no other argument, whether the state is as declared depends on nothing but its own inode. */
static bool rests_on_inode(const struct state *state)
{
    static const char *const functions[] = { "file.managed", "file.directory", "file.symlink", NULL };
    static const char *const arguments[] = { "user",   "group", "mode",         "dir_mode", "makedirs", "target",
                                             "backup", "order", "show_changes", "force",    NULL };
    if (!is_listed(functions, state->function))
        return false;
    FOR_EACH_ENTRY(key, argument, state->args) {
        const char *name = value_text(key), *text = value_text(argument);
        const bool from_catalog = name && text && streq(name, "source") && starts_with(text, "salt://");
        if (!name || !(is_listed(arguments, name) || from_catalog || requisite_find(name)))
            return false;
    }
    return true;
}

/* A name may have come to mean another id. One that is a number is in the catalog. */
static bool resolve_owner(const struct host *host, const struct state *state, uint32_t *uid, uint32_t *gid)
{
    const char *user = map_text(state->args, "user"), *group = map_text(state->args, "group");
    struct error ignored; /* the check meets it again */
    return (!user || uid_resolve(host, user, uid, &ignored) == 0) &&
           (!group || gid_resolve(host, group, gid, &ignored) == 0);
}

/* By the clock that dates files. A time with no fraction may be from a file system that keeps none. */
static bool is_past(struct timespec time)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    return time.tv_sec < now.tv_sec || (time.tv_sec == now.tv_sec && time.tv_nsec > 0 && time.tv_nsec < now.tv_nsec);
}

/* A write that is under way, or through a mapping, was dated when it began. SIGURG, unlike SIGIO, does no harm. */
static bool has_no_writer(int path_fd)
{
    AUTO_CLOSE int fd = open(fd_path(path_fd).text, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return fd >= 0 && fcntl(fd, F_SETSIG, SIGURG) == 0 && fcntl(fd, F_SETLEASE, F_RDLCK) == 0;
}

/* Of a link, only file.symlink looks at the link itself. */
static bool will_show_changes(int parent, const char *name, const struct stat *info, const struct state *state)
{
    if (S_ISLNK(info->st_mode) != streq(state->function, "file.symlink") || !is_past(info->st_ctim))
        return false;
    AUTO_CLOSE int fd = openat(parent, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    struct stat opened;
    return fd >= 0 && fstat(fd, &opened) == 0 && opened.st_dev == info->st_dev && opened.st_ino == info->st_ino &&
           filesystem_is_plain(fd) && (!S_ISREG(info->st_mode) || has_no_writer(fd));
}

/* Returns the path's last name, which is in stamps->parent, or NULL. */
static const char *enter_parent(struct stamps *stamps, const struct host *host, const char *path)
{
    if (!path_looks_plain(host, path))
        return NULL;
    const struct bytes parent_path = { path, (size_t)(strrchr(path, '/') - path) };
    if (stamps->parent < 0 || !bytes_equal(parent_path, stamps->parent_path)) {
        close_fd(&stamps->parent);
        stamps->parent = path_open_parent(host, path);
        stamps->parent_path = parent_path;
    }
    return stamps->parent < 0 ? NULL : path + parent_path.length + 1;
}

static struct stamp look(struct stamps *stamps, const struct host *host, const struct state *state, size_t index)
{
    const char *name = rests_on_inode(state) ? enter_parent(stamps, host, state->name) : NULL;
    uint32_t uid = 0, gid = 0;
    struct stat info;
    if (!name || fstatat(stamps->parent, name, &info, AT_SYMLINK_NOFOLLOW) < 0 ||
        !resolve_owner(host, state, &uid, &gid))
        return (struct stamp){ STAMP_NONE };
    const struct {
        struct digest salt;
        uint64_t numbers[7];
    } parts = { stamps->salt,
                { index, uid, gid, info.st_dev, info.st_ino, (uint64_t)info.st_ctim.tv_sec,
                  (uint64_t)info.st_ctim.tv_nsec } };
    const struct digest digest = digest_bytes(BYTES(parts));
    if (table_get(&stamps->by_digest, BYTES(digest)))
        return (struct stamp){ STAMP_KNOWN, digest };
    return (struct stamp){ will_show_changes(stamps->parent, name, &info, state) ? STAMP_NEW : STAMP_NONE, digest };
}

struct stamp stamp_take(struct stamps *stamps, const struct host *host, const struct state *state, size_t index)
{
    const struct stamp stamp = stamps ? look(stamps, host, state, index) : (struct stamp){ STAMP_NONE };
    if (stamp.kind != STAMP_KNOWN)
        stamps_let_go(stamps);
    return stamp;
}

void stamps_let_go(struct stamps *stamps)
{
    if (stamps)
        close_fd(&stamps->parent);
}

void stamp_keep(struct stamps *stamps, struct stamp stamp)
{
    if (stamp.kind != STAMP_NONE)
        buf_add(&stamps->kept, &stamp.digest, sizeof stamp.digest);
}

bool stamps_renewed(const struct stamps *stamps, struct bytes *out)
{
    if (!stamps || bytes_equal(buf_bytes(&stamps->kept), stamps->known))
        return false;
    *out = buf_bytes(&stamps->kept);
    return true;
}
