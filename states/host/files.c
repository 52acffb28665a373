#include "states/host/files.h"

#include "pki/random.h"
#include "states/host/commands.h"
#include "states/host/identity.h"
#include "states/host/overwrite.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <sys/xattr.h>
#include <unistd.h>

#define SYNCED_ONE_BY_ONE 64
#define ACCESS_ACL "system.posix_acl_access"

/* Something new beside a place, under a name that programs which read whole directories pass over. */
struct draft {
    int dir;
    char *name; /* NULL once it is in place */
};

/* Always the same, so that what a killed run left is found by the next. Hosts that share a directory must differ. */
const char *files_draft_path(struct arena *arena, const struct place *place)
{
    struct utsname machine = { 0 };
    uname(&machine);
    struct digest digest = digest_bytes(bytes_of(arena_printf(arena, "%s/%s", machine.nodename, place->name)));
    return path_beside(arena, place->path, arena_printf(arena, ".reeve-%.16s~", digest_text(arena, digest)));
}

static struct draft draft_beside(const struct place *place, const char *suffix)
{
    AUTO_ARENA struct arena *arena = arena_new();
    const char *name = basename(files_draft_path(arena, place));
    suffix = suffix ? suffix : "~";
    struct draft draft = { place->dir, xprintf("%.*s%s", (int)strlen(name) - 1, name, suffix) };
    if (unlinkat(draft.dir, draft.name, 0) < 0 && errno != ENOENT) { /* somebody has taken the name */
        free(draft.name);
        draft.name = xprintf(".reeve-%s%s", id_new().text, suffix);
    }
    return draft;
}

static void draft_discard(struct draft *draft)
{
    if (draft->name)
        unlinkat(draft->dir, draft->name, 0);
    free(draft->name);
}

static int draft_commit(struct host *host, struct draft *draft, const struct place *place, struct error *err)
{
    if (renameat(draft->dir, draft->name, place->dir, place->name) < 0)
        return error_errno(err, errno, "replacing %s%s", place->path, errno == EBUSY ? ", which is a mount point" : "");
    free(TAKE(draft->name));
    host_sync_entry_later(host, place->dir, ".");
    return 0;
}

/* What wanted makes of info. A new owner does not inherit the old one's setuid or setgid bit. */
static struct attributes settle(const struct stat *info, struct attributes wanted)
{
    struct attributes result = {
        wanted.uid == UNDECLARED ? info->st_uid : wanted.uid,
        wanted.gid == UNDECLARED ? info->st_gid : wanted.gid,
        wanted.mode == UNDECLARED || S_ISLNK(info->st_mode) ? info->st_mode & ALLPERMS : wanted.mode,
    };
    if (wanted.mode == UNDECLARED && !S_ISDIR(info->st_mode))
        result.mode &= ~((result.uid != info->st_uid ? S_ISUID : 0U) | (result.gid != info->st_gid ? S_ISGID : 0U));
    return result;
}

bool attributes_differ(const struct place *place, struct attributes wanted)
{
    struct attributes result = settle(&place->info, wanted);
    return result.uid != place->info.st_uid || result.gid != place->info.st_gid ||
           result.mode != (place->info.st_mode & ALLPERMS);
}

struct attributes attributes_for_found(const struct host *host, const struct place *place, struct attributes wanted)
{
    if (S_ISLNK(place->info.st_mode) && !owner_is_trusted(host, place->info.st_uid) &&
        owner_is_trusted(host, wanted.uid))
        wanted.uid = UNDECLARED;
    return wanted;
}

static int set_owner(int fd, const struct stat *info, struct attributes result, const char *path, struct error *err)
{
    if ((result.uid != info->st_uid || result.gid != info->st_gid) &&
        fchownat(fd, "", result.uid, result.gid, AT_EMPTY_PATH) < 0)
        return error_errno(err, errno, "changing the owner of %s", path);
    return 0;
}

/* fd may have O_PATH. The mode comes last, since a change of owner clears setuid. */
static int set_attributes(int fd, struct attributes wanted, const char *path, struct error *err)
{
    struct stat info;
    if (fstat(fd, &info) < 0)
        return error_errno(err, errno, "looking at %s", path);
    struct attributes result = settle(&info, wanted);
    if (set_owner(fd, &info, result, path, err) < 0)
        return -1;
    if (!S_ISLNK(info.st_mode) && chmod(fd_path(fd).text, result.mode) < 0)
        return error_errno(err, errno, "changing the mode of %s", path);
    return 0;
}

int files_refuse_planted(const struct host *host, const struct place *place, struct error *err)
{
    struct stat dir;
    if (S_ISDIR(place->info.st_mode) || place->info.st_nlink < 2)
        return 0;
    if (fstat(place->dir, &dir) < 0)
        return error_errno(err, errno, "looking at the directory of %s", place->path);
    bool shared = dir.st_mode & (S_IWGRP | S_IWOTH);
    if (!shared && (dir.st_uid == 0 || dir.st_uid == host->self || dir.st_uid == place->info.st_uid))
        return 0;
    return error_set(err, "not changing %s: it is a hard link that another user could have planted", place->path);
}

void files_sync_later(struct host *host, const struct place *place)
{
    bool openable = S_ISREG(place->info.st_mode) || S_ISDIR(place->info.st_mode);
    host_sync_entry_later(host, place->dir, openable ? place->name : ".");
}

static int set_times(int fd, struct number atime, struct number mtime, const char *path, struct error *err)
{
    const struct timespec times[] = { { atime.value, atime.set ? 0 : UTIME_OMIT },
                                      { mtime.value, mtime.set ? 0 : UTIME_OMIT } };
    if (utimensat(AT_FDCWD, fd_path(fd).text, atime.set || mtime.set ? times : NULL, 0) < 0)
        return error_errno(err, errno, "setting the times of %s", path);
    return 0;
}

int files_set_times(struct host *host, const struct place *place, struct number atime, struct number mtime,
                    struct error *err)
{
    if (files_refuse_planted(host, place, err) < 0 || set_times(place->fd, atime, mtime, place->path, err) < 0)
        return -1;
    files_sync_later(host, place);
    return 0;
}

int files_set_attributes(struct host *host, const struct place *place, struct attributes wanted, struct error *err)
{
    if (!attributes_differ(place, wanted))
        return 0;
    if (files_refuse_planted(host, place, err) < 0 || set_attributes(place->fd, wanted, place->path, err) < 0)
        return -1;
    files_sync_later(host, place);
    return 0;
}

/* Returns its descriptor. */
static int make_directory(struct host *host, int dir, const char *name, struct attributes wanted, const char *path,
                          struct error *err)
{
    AUTO_CLOSE int fd =
        mkdirat(dir, name, 0700) < 0 ? -1 : openat(dir, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat info;
    if (fd < 0 || fstat(fd, &info) < 0)
        return error_errno(err, errno, "making the directory %s", path);
    if (wanted.mode == UNDECLARED)
        wanted.mode = (ACCESSPERMS & ~host->umask) | (info.st_mode & S_ISGID);
    if (set_attributes(fd, wanted, path, err) < 0) {
        unlinkat(dir, name, AT_REMOVEDIR);
        return -1;
    }
    host_sync_later(host, fd);
    host_sync_entry_later(host, dir, ".");
    return take_fd(&fd);
}

int files_make_parents(struct host *host, struct place *place, struct attributes wanted, struct error *err)
{
    while (place->gap) {
        const char *end = strchr(place->gap, '/');
        AUTO_FREE char *path = xprintf("%.*s", (int)(end - place->path), place->path);
        int made = make_directory(host, place->dir, strrchr(path, '/') + 1, wanted, path, err);
        if (made < 0)
            return -1;
        close(place->dir);
        place->dir = made;
        place->gap = end + 1 == place->name ? NULL : end + 1;
    }
    return 0;
}

int files_make_directory(struct host *host, const struct place *place, struct attributes wanted, struct error *err)
{
    AUTO_CLOSE int fd = make_directory(host, place->dir, place->name, wanted, place->path, err);
    return fd < 0 ? -1 : 0;
}

int files_make_link(struct host *host, const struct place *place, const char *target, struct attributes wanted,
                    struct error *err)
{
    AUTO(draft_discard) struct draft draft = draft_beside(place, NULL);
    if (symlinkat(target, draft.dir, draft.name) < 0)
        return error_errno(err, errno, "making the link %s", place->path);
    AUTO_CLOSE int fd = openat(draft.dir, draft.name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    struct stat info;
    if (fd < 0 || fstat(fd, &info) < 0)
        return error_errno(err, errno, "making the link %s", place->path);
    if (!S_ISLNK(info.st_mode) || info.st_nlink != 1)
        return error_set(err, "%s was replaced while it was being made", place->path);
    if (S_ISLNK(place->info.st_mode))
        wanted = settle(&place->info, wanted);
    return set_attributes(fd, wanted, place->path, err) < 0 ? -1 : draft_commit(host, &draft, place, err);
}

int files_make_hard_link(struct host *host, const struct place *place, const struct place *original, struct error *err)
{
    if (!S_ISREG(original->info.st_mode))
        return error_set(err, "%s is no longer a regular file", original->path);
    AUTO(draft_discard) struct draft draft = draft_beside(place, NULL);
    if (linkat(AT_FDCWD, fd_path(original->fd).text, draft.dir, draft.name, AT_SYMLINK_FOLLOW) < 0)
        return error_errno(err, errno, "making the hard link %s", place->path);
    return draft_commit(host, &draft, place, err);
}

static int copy_xattrs(const struct place *place, int to, struct error *err)
{
    AUTO_CLOSE int from = place_open(place, O_RDONLY, err);
    if (from < 0)
        return -1;
    AUTO_FREE char *names = xalloc(XATTR_LIST_MAX), *value = xalloc(XATTR_SIZE_MAX);
    ssize_t length = flistxattr(from, names, XATTR_LIST_MAX);
    if (length < 0)
        return errno == ENOTSUP ? 0 : error_errno(err, errno, "listing the extended attributes of %s", place->path);
    fremovexattr(to, ACCESS_ACL); /* the directory's default, which the old file may not have */
    for (const char *name = names; name < names + length; name += strlen(name) + 1) {
        if (streq(name, "security.ima") || streq(name, "security.evm")) /* these vouch for the old bytes */
            continue;
        ssize_t size = fgetxattr(from, name, value, XATTR_SIZE_MAX);
        if (size < 0 || fsetxattr(to, name, value, (size_t)size, 0) < 0)
            return error_errno(err, errno, "keeping the attribute %s of %s", name, place->path);
    }
    return 0;
}

static int dress_draft(const struct host *host, const struct place *place, int fd, const struct file_write *write,
                       struct error *err)
{
    struct stat info;
    if (fstat(fd, &info) < 0)
        return error_errno(err, errno, "writing %s", place->path);
    bool rewrite = S_ISREG(place->info.st_mode);
    struct attributes wanted = write->attributes;
    if (!rewrite && wanted.mode == UNDECLARED)
        wanted.mode = DEFFILEMODE & ~host->umask;
    struct attributes result = settle(rewrite ? &place->info : &info, wanted);
    const struct place *model = write->xattrs_from ? write->xattrs_from : rewrite ? place : NULL;
    if (set_owner(fd, &info, result, place->path, err) < 0 || (model && copy_xattrs(model, fd, err) < 0) ||
        (write->mtime.set && set_times(fd, (struct number){ 0 }, write->mtime, place->path, err) < 0))
        return -1;
    return fchmod(fd, result.mode) < 0 ? error_errno(err, errno, "writing %s", place->path) : 0;
}

/* Returns its descriptor. */
static int fill_draft(const struct draft *draft, const struct place *place, const struct file_write *write,
                      struct error *err)
{
    AUTO_CLOSE int fd = openat(draft->dir, draft->name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return error_errno(err, errno, "writing %s", place->path);
    if ((write->sparse ? content_write_sparse : content_write)(write->content, fd, err) < 0)
        return error_wrap(err, "writing %s", place->path);
    return take_fd(&fd);
}

/* The command gets a copy of its own, so that nothing it does to that reaches the real file. */
static int vet(const struct host *host, const struct place *place, const struct file_write *write, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    if (write->check_directory) {
        struct place *elsewhere;
        const char *path = arena_printf(arena, "%s/%s", write->check_directory, place->name);
        if (place_find(arena, host, path, NO_FOLLOW, &elsewhere, err) < 0)
            return error_wrap(err, "tmp_dir");
        if (elsewhere->gap)
            return error_missing(err, "tmp_dir does not exist");
        place = elsewhere;
    }
    AUTO(draft_discard) struct draft draft = draft_beside(place, write->suffix);
    int fd = fill_draft(&draft, place, write, err);
    if (fd < 0)
        return -1;
    close(fd);
    struct shell shell = { .user = identity_uid() == host->self ? NULL : arena_printf(arena, "%u", identity_uid()) };
    const char *command = shell_add_word(arena, write->check_command, path_beside(arena, place->path, draft.name));
    AUTO_IDENTITY struct identity acting = identity_suspend();
    struct process_result result;
    if (shell_run(arena, host, &shell, command, &result, err) < 0)
        return error_wrap(err, "check_cmd");
    return result.status == 0 ? 0 : command_failure("check_cmd refused the new file: it", &result, err);
}

static int overwrite(struct host *host, const struct place *place, const struct file_write *write, struct error *err)
{
    AUTO_CLOSE int fd = files_refuse_planted(host, place, err) < 0 ? -1 : place_open(place, O_WRONLY, err);
    if (fd < 0 || overwrite_bytes(place, fd, write->content, err) < 0)
        return -1;
    return set_attributes(fd, settle(&place->info, write->attributes), place->path, err);
}

/*
 * A sync for each file is most of the cost of building a host. Without it, a power cut during the run can leave a file
 * short. That is let pass only where nothing is lost, and the next run mends it.
 */
static bool may_sync_later(struct host *host, const struct place *place, int fd, const struct file_write *write)
{
    return ++host->files_written > SYNCED_ONE_BY_ONE && !place_exists(place) && write->enforced &&
           identity_uid() == host->self && filesystem_is_plain(fd);
}

int files_write(struct host *host, const struct place *place, const struct file_write *write, struct error *err)
{
    if (write->check_command && vet(host, place, write, err) < 0)
        return -1;
    if (S_ISREG(place->info.st_mode)) {
        int in_place = write->keep_hard_links && place->info.st_nlink > 1 ? 1 : place_is_mount_point(place, err);
        if (in_place != 0)
            return in_place < 0 ? -1 : overwrite(host, place, write, err);
    }
    AUTO(draft_discard) struct draft draft = draft_beside(place, NULL);
    AUTO_CLOSE int fd = fill_draft(&draft, place, write, err);
    if (fd < 0 || dress_draft(host, place, fd, write, err) < 0)
        return -1;
    if (may_sync_later(host, place, fd, write))
        host_sync_entry_later(host, draft.dir, draft.name);
    else if (fsync(fd) < 0)
        return error_errno(err, errno, "writing %s", place->path);
    return draft_commit(host, &draft, place, err);
}

int files_rename(struct host *host, const struct place *from, const struct place *to, struct error *err)
{
    if (renameat(from->dir, from->name, to->dir, to->name) < 0)
        return error_errno(err, errno, "renaming %s to %s", from->path, to->path);
    host_sync_entry_later(host, from->dir, ".");
    host_sync_entry_later(host, to->dir, ".");
    return 0;
}

static struct foreseen_file foresee_new(const struct host *host, mode_t type, struct attributes wanted)
{
    struct stat fresh = { .st_mode = type | ((type == S_IFREG ? DEFFILEMODE : ACCESSPERMS) & ~host->umask),
                          .st_uid = identity_uid(),
                          .st_gid = identity_gid() };
    struct attributes result = settle(&fresh, wanted);
    return (struct foreseen_file){ type | result.mode, result.uid, result.gid, .replaces = true };
}

void files_foresee_parents(struct host *host, const struct place *place, struct attributes wanted)
{
    struct foreseen_file directory = foresee_new(host, S_IFDIR, wanted);
    for (const char *end = place->gap; end && (end = strchr(end, '/')); end++) {
        AUTO_FREE char *path = xprintf("%.*s", (int)(end - place->path), place->path);
        place_foresee(host, path, &directory);
    }
}

void files_foresee(struct host *host, const struct place *place, mode_t type, struct attributes wanted,
                   const struct content *content, const char *target)
{
    struct foreseen_file file = foresee_new(host, type, wanted);
    if ((place->info.st_mode & S_IFMT) == type) {
        struct attributes result = settle(&place->info, wanted);
        file = (struct foreseen_file){ type | result.mode, result.uid, result.gid, .replaces = content || target };
    }
    file.content = content;
    file.target = target;
    place_foresee(host, place->path, &file);
}

void files_foresee_removal(struct host *host, const struct place *place)
{
    place_foresee(host, place->path, &(struct foreseen_file){ .replaces = true });
}
