#include "master/cli/rewrite.h"

#include "common/fileio.h"
#include "common/table.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#define ACL_ATTRIBUTE "system.posix_acl_access"
#define MAX_ACL_BYTES KIB(64)

/* Both contents are on disk before any file is replaced, so that going back needs no room. */
struct staged {
    const char *path, *dir; /* real ones */
    const char *old, *new;  /* the drafts */
};

static void remove_draft(void *path)
{
    unlink(path);
}

/* With an ACL, the mode's group bits are its mask: without it they would open the file to its group. */
static int copy_access(struct arena *arena, const char *path, int to)
{
    struct stat info;
    char *acl = NEW_ARRAY(arena, char, MAX_ACL_BYTES);
    ssize_t size = getxattr(path, ACL_ATTRIBUTE, acl, MAX_ACL_BYTES);
    if (stat(path, &info) < 0 || fchown(to, info.st_uid, info.st_gid) < 0 ||
        (size > 0 && fsetxattr(to, ACL_ATTRIBUTE, acl, (size_t)size, 0) < 0))
        return -1;
    if (size <= 0)
        fremovexattr(to, ACL_ATTRIBUTE); /* the directory's default */
    return fchmod(to, info.st_mode & ALLPERMS);
}

/* Named as an editor's lock is, so that a master which scans the site passes over it. It goes when arena does. */
static int write_draft(struct arena *arena, const struct staged *file, struct bytes content, const char **out,
                       struct error *err)
{
    AUTO_ARENA struct arena *scratch = arena_new();
    char *draft = arena_printf(arena, "%s/.#reeve-XXXXXX", file->dir);
    AUTO_CLOSE int fd = mkostemp(draft, O_CLOEXEC);
    if (fd < 0)
        return error_errno(err, errno, "making a file beside %s", file->path);
    arena_defer(arena, remove_draft, draft);
    if (fd_write_all(fd, content, err) < 0)
        return error_wrap(err, "%s", file->path);
    if (copy_access(scratch, file->path, fd) < 0)
        return error_errno(err, errno, "keeping the owner and mode of %s", file->path);
    *out = draft;
    return fsync(fd) < 0 ? error_errno(err, errno, "writing %s", file->path) : 0;
}

static int stage(struct arena *arena, const struct rewrite *file, struct staged *staged, struct error *err)
{
    AUTO_BUF struct buf now = { 0 };
    staged->dir = arena_copy(arena, staged->path, (size_t)(strrchr(staged->path, '/') - staged->path) + 1);
    if (file_read(AT_FDCWD, staged->path, SIZE_MAX, &now, err) < 0)
        return -1;
    if (!bytes_equal(buf_bytes(&now), file->old))
        return error_set(err, "%s was changed meanwhile", file->path);
    return write_draft(arena, staged, file->old, &staged->old, err) < 0
               ? -1
               : write_draft(arena, staged, file->new, &staged->new, err);
}

static int put_in_place(const struct staged *file, const char *draft)
{
    AUTO_CLOSE int dir = open(file->dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return dir < 0 || rename(draft, file->path) < 0 ? -1 : fsync(dir);
}

static int commit(const struct staged *files, size_t count, struct error *err)
{
    size_t done = 0;
    while (done < count && put_in_place(&files[done], files[done].new) == 0)
        done++;
    if (done == count)
        return 0;
    error_errno(err, errno, "replacing %s", files[done].path);
    /* The one that failed was replaced too, if only its sync failed. */
    for (size_t i = 0; i <= done; i++)
        if (access(files[i].new, F_OK) < 0 && put_in_place(&files[i], files[i].old) < 0)
            error_append(err, "  %s could not be put back, and has its new content", files[i].path);
    return -1;
}

int rewrite_files(const struct rewrite *files, size_t count, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    AUTO_TABLE struct table seen = { 0 };
    struct staged *staged = NEW_ARRAY(arena, struct staged, count), *next = staged;
    for (size_t i = 0; i < count; i++) {
        AUTO_FREE char *real = realpath(files[i].path, NULL);
        if (!real)
            return error_errno(err, errno, "finding %s", files[i].path);
        if (table_get(&seen, bytes_of(real)))
            continue;
        next->path = arena_strdup(arena, real);
        table_put(&seen, bytes_of(next->path), next);
        if (stage(arena, &files[i], next++, err) < 0)
            return -1;
    }
    return commit(staged, (size_t)(next - staged), err);
}
