/* porter_child.c - the porter's own side. */
#include "common/clock.h"
#include "common/fileio.h"
#include "proto/porter.h"
#include "proto/porter_wire.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

/* All that is Reeve's is below this one name, which ends in the format's number. */
#define TOP "reeve-1"
#define LOCK_FILE "lock"
#define DRAFT_FILE "draft"
#define FILE_LIMIT MIB(16)

static const char *const folder_names[SHARE_FOLDERS] = { [SHARE_ROOTS] = "roots", [SHARE_OBJECTS] = "objects" };

/* Its descriptors last as long as the process. */
struct post {
    int top, lock, folders[SHARE_FOLDERS];
    bool unsynced[SHARE_FOLDERS];
    mode_t mode; /* of the share's directory, which all that is made in it takes after */
};

struct chore {
    struct arena *arena;
    const struct value *errand;
    enum share_folder folder;
    const char *name;
    struct value *answer;
};

static const char *parse_id(const char *text, unsigned *out)
{
    size_t digits = strspn(text, "0123456789");
    unsigned long long number = strtoull(text, NULL, 10);
    *out = (unsigned)number;
    return digits > 0 && number < UINT32_MAX ? text + digits : NULL;
}

/* A host that has just been imaged may not have the account yet, so numbers need none. */
static int become(const char *user, struct error *err)
{
    uid_t uid;
    const char *rest = parse_id(user, &uid);
    gid_t gid = uid;
    bool bare_uid = rest && !*rest, both = rest && *rest == ':' && (rest = parse_id(rest + 1, &gid)) && !*rest;
    const struct passwd *account = both ? NULL : bare_uid ? getpwuid(uid) : getpwnam(user);
    if (!account && !bare_uid && !both)
        return error_set(err, "there is no user '%s'; a number needs no account", user);
    if (account) {
        uid = account->pw_uid;
        gid = account->pw_gid;
    }
    if (uid == geteuid())
        return 0;
    if ((account ? initgroups(account->pw_name, gid) : setgroups(0, NULL)) < 0 || setgid(gid) < 0 || setuid(uid) < 0)
        return error_errno(err, errno, "only root can act as user %s", user);
    return 0;
}

static int open_folder(const struct post *post, int dir, const char *name, bool to_write, struct error *err)
{
    if (to_write && mkdirat(dir, name, post->mode) < 0 && errno != EEXIST)
        return error_errno(err, errno, "making %s as uid %u", name, geteuid());
    int fd = openat(dir, name, (to_write ? O_RDONLY : O_PATH) | O_DIRECTORY | O_NOFOLLOW);
    if (fd < 0 && errno == ENOENT)
        return error_set(err, "nothing was exported to it, or it is not mounted");
    return fd < 0 ? error_errno(err, errno, "opening %s as uid %u", name, geteuid()) : fd;
}

static int enter(struct post *post, const struct chore *chore, struct error *err)
{
    const char *user = map_text(chore->errand, "user");
    const bool to_write = map_bool(chore->errand, "to_write");
    struct stat status;
    if (user && become(user, err) < 0)
        return -1;
    /* Not its parents: they are missing when the share is not mounted. */
    if (to_write && mkdir(chore->name, user ? 0700 : 0755) < 0 && errno != EEXIST)
        return error_errno(err, errno, "making it as uid %u", geteuid());
    AUTO_CLOSE int share = open(chore->name, O_PATH | O_DIRECTORY);
    if (share < 0 || fstat(share, &status) < 0)
        return error_errno(err, errno, "opening it as uid %u", geteuid());
    post->mode = (status.st_mode & 0075) | S_IRWXU;
    if ((post->top = open_folder(post, share, TOP, to_write, err)) < 0)
        return -1;
    for (size_t i = 0; i < SHARE_FOLDERS; i++) {
        if ((post->folders[i] = open_folder(post, post->top, folder_names[i], to_write, err)) < 0)
            return -1;
        post->unsynced[i] = true; /* by an export that was killed */
    }
    return 0;
}

/* It is looked at through a handle first, since the mere opening of a device can have an effect. */
static int open_regular(int dir, const char *name, int flags, struct error *err)
{
    struct stat status;
    AUTO_CLOSE int handle = openat(dir, name, O_PATH | O_NOFOLLOW);
    if (handle < 0 || fstat(handle, &status) < 0)
        return error_errno(err, errno, "opening it as uid %u", geteuid());
    if (!S_ISREG(status.st_mode) || status.st_size > (off_t)FILE_LIMIT) {
        error_set(err, S_ISREG(status.st_mode) ? "it is too large" : "it is not a regular file");
        err->errnum = EINVAL;
        return -1;
    }
    AUTO_FREE char *path = xprintf("/proc/self/fd/%d", handle);
    int fd = open(path, flags);
    return fd < 0 ? error_errno(err, errno, "opening it as uid %u", geteuid()) : fd;
}

static int create(const struct post *post, const char *name)
{
    return openat(post->top, name, O_WRONLY | O_CREAT | O_EXCL, post->mode & 0666);
}

static int lock(struct post *post, const struct chore *chore, struct error *err)
{
    (void)chore;
    if (post->lock < 0 && (post->lock = create(post, LOCK_FILE)) < 0) {
        if (errno != EEXIST)
            return error_errno(err, errno, "making " TOP "/" LOCK_FILE " as uid %u", geteuid());
        if ((post->lock = open_regular(post->top, LOCK_FILE, O_WRONLY, err)) < 0)
            return error_wrap(err, TOP "/" LOCK_FILE);
    }
    if (flock(post->lock, LOCK_EX | LOCK_NB) < 0)
        return error_errno(err, errno, "locking it");
    unlinkat(post->top, DRAFT_FILE, 0);
    return 0;
}

static int read_file(struct post *post, const struct chore *chore, struct error *err)
{
    AUTO_BUF struct buf data = { 0 };
    AUTO_CLOSE int fd = open_regular(post->folders[chore->folder], chore->name, O_RDONLY, err);
    if (fd < 0 || fd_read_all(fd, FILE_LIMIT, &data, err) < 0)
        return -1;
    map_set_binary(chore->answer, "data", buf_bytes(&data));
    return 0;
}

static int sync_folder(struct post *post, enum share_folder folder, struct error *err)
{
    if (post->unsynced[folder] && fsync(post->folders[folder]) < 0)
        return error_errno(err, errno, "syncing %s", folder_names[folder]);
    post->unsynced[folder] = false;
    return 0;
}

static int place_draft(struct post *post, const struct chore *chore, struct error *err)
{
    AUTO_CLOSE int fd = create(post, DRAFT_FILE);
    if (fd < 0)
        return error_errno(err, errno, "writing it as uid %u", geteuid());
    if (fd_write_all(fd, map_bytes(chore->errand, "data"), err) < 0)
        return -1;
    if (fsync(fd) < 0 || renameat(post->top, DRAFT_FILE, post->folders[chore->folder], chore->name) < 0)
        return error_errno(err, errno, "putting it in place");
    post->unsynced[chore->folder] = true;
    return 0;
}

static int write_file(struct post *post, const struct chore *chore, struct error *err)
{
    if (chore->folder == SHARE_ROOTS && sync_folder(post, SHARE_OBJECTS, err) < 0)
        return -1;
    if (place_draft(post, chore, err) == 0)
        return 0;
    unlinkat(post->top, DRAFT_FILE, 0);
    return -1;
}

static int remove_file(struct post *post, const struct chore *chore, struct error *err)
{
    if (chore->folder == SHARE_OBJECTS && sync_folder(post, SHARE_ROOTS, err) < 0)
        return -1;
    if (unlinkat(post->folders[chore->folder], chore->name, 0) < 0 && errno != ENOENT && errno != EISDIR)
        return error_errno(err, errno, "removing it");
    post->unsynced[chore->folder] = true;
    return 0;
}

static int list_folder(struct post *post, const struct chore *chore, struct error *err)
{
    struct value *names;
    if (dir_list(chore->arena, post->folders[chore->folder], &names, err) < 0)
        return -1;
    map_set(chore->answer, "names", names);
    return 0;
}

static int sync_all(struct post *post, const struct chore *chore, struct error *err)
{
    (void)chore;
    return sync_folder(post, SHARE_OBJECTS, err) < 0 ? -1 : sync_folder(post, SHARE_ROOTS, err);
}

static int (*const chores[ERRAND_COUNT])(struct post *post, const struct chore *chore, struct error *err) = {
    [ERRAND_ENTER] = enter,        [ERRAND_LOCK] = lock,        [ERRAND_READ] = read_file, [ERRAND_WRITE] = write_file,
    [ERRAND_REMOVE] = remove_file, [ERRAND_LIST] = list_folder, [ERRAND_SYNC] = sync_all,
};

int porter_main(void)
{
    const struct porter_line line = { STDIN_FILENO, -1, NEVER };
    struct post post = { .lock = -1 };
    prctl(PR_SET_NAME, "reeve-porter");
    signal(SIGXFSZ, SIG_IGN);
    umask(0);
    for (;;) {
        AUTO_ARENA struct arena *arena = arena_new();
        struct value *errand;
        struct error err;
        if (porter_receive(line, arena, &errand, &err) < 0)
            return EXIT_SUCCESS;
        const size_t kind = (size_t)map_int(errand, "errand", -1), folder = (size_t)map_int(errand, "folder", -1);
        if (kind >= ERRAND_COUNT || folder >= SHARE_FOLDERS)
            return EXIT_FAILURE;
        const struct chore chore = { arena, errand, folder, map_text(errand, "name"), value_map(arena) };
        if (chores[kind](&post, &chore, &err) < 0) {
            if (kind != ERRAND_ENTER && chore.name)
                error_prefix(&err, TOP "/%s/%s", folder_names[folder], chore.name);
            map_set_text(chore.answer, "error", err.message);
            map_set_int(chore.answer, "errnum", err.errnum);
        }
        if (porter_send(line, chore.answer, &err) < 0)
            return EXIT_FAILURE;
    }
}
