#include "common/fileio.h"

#include "common/value.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

int fd_read_all(int fd, size_t limit, struct buf *out, struct error *err)
{
    struct stat info;
    const size_t size = fstat(fd, &info) == 0 && S_ISREG(info.st_mode) ? MIN((size_t)info.st_size, limit) : 0;
    buf_reserve(out, size + KIB(4));
    for (size_t start = out->length;;) {
        buf_reserve(out, KIB(4));
        const size_t used = out->length, step = out->capacity - used - 1;
        ssize_t got = TEMP_FAILURE_RETRY(read(fd, buf_extend(out, step), step));
        buf_truncate(out, used + (size_t)MAX(got, 0));
        if (got < 0)
            return error_errno(err, errno, "read");
        if (out->length - start > limit)
            return error_set(err, "it is larger than the limit of %zu bytes", limit);
        if (got == 0)
            return 0;
    }
}

int file_read(int dir, const char *path, size_t limit, struct buf *out, struct error *err)
{
    AUTO_CLOSE int fd = openat(dir, path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0)
        return error_errno(err, errno, "opening %s", path);
    if (fd_read_all(fd, limit, out, err) < 0)
        return error_wrap(err, "reading %s", path);
    return 0;
}

int fd_write_all(int fd, struct bytes data, struct error *err)
{
    for (size_t done = 0; done < data.length;) {
        ssize_t wrote = TEMP_FAILURE_RETRY(write(fd, data.data + done, data.length - done));
        if (wrote < 0)
            return error_errno(err, errno, "write");
        done += (size_t)wrote;
    }
    return 0;
}

int fd_of_bytes(const char *what, struct bytes data, struct error *err)
{
    AUTO_CLOSE int fd = memfd_create(what, MFD_CLOEXEC);
    if (fd < 0)
        return error_errno(err, errno, "making %s", what);
    if (fd_write_all(fd, data, err) < 0)
        return -1;
    lseek(fd, 0, SEEK_SET);
    return take_fd(&fd);
}

static int write_synced(int dir, const char *name, file_filler *fill, void *context, struct error *err)
{
    AUTO_CLOSE int fd = openat(dir, name, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (fd < 0)
        return error_errno(err, errno, "create");
    if (fill(context, fd, err) < 0)
        return -1;
    return fsync(fd) < 0 ? error_errno(err, errno, "sync") : 0;
}

int file_replace_by(int dir, const char *name, file_filler *fill, void *context, struct error *err)
{
    AUTO_FREE char *draft = xprintf(".%s.new", name);
    if (write_synced(dir, draft, fill, context, err) < 0) {
        unlinkat(dir, draft, 0);
        return error_wrap(err, "writing %s", name);
    }
    if (renameat(dir, draft, dir, name) < 0 || fsync(dir) < 0)
        return error_errno(err, errno, "replacing %s", name);
    return 0;
}

static int fill_with_bytes(void *bytes, int fd, struct error *err)
{
    return fd_write_all(fd, *(const struct bytes *)bytes, err);
}

int file_replace(int dir, const char *name, struct bytes data, struct error *err)
{
    return file_replace_by(dir, name, fill_with_bytes, &data, err);
}

int file_remove(int dir, const char *name, struct error *err)
{
    if (unlinkat(dir, name, 0) == 0 ? fsync(dir) < 0 : errno != ENOENT)
        return error_errno(err, errno, "removing %s", name);
    return 0;
}

int file_overwrite(int dir, const char *name, struct bytes data, struct error *err)
{
    AUTO_CLOSE int fd = openat(dir, name, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (fd < 0)
        return error_errno(err, errno, "writing %s", name);
    if (fd_write_all(fd, data, err) == 0)
        return 0;
    unlinkat(dir, name, 0);
    return error_wrap(err, "writing %s", name);
}

int dir_ensure(int dir, const char *name, struct error *err)
{
    if (mkdirat(dir, name, 0700) == 0 ? fsync(dir) < 0 : errno != EEXIST)
        return error_errno(err, errno, "making the directory %s", name);
    int fd = openat(dir, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return fd < 0 ? error_errno(err, errno, "opening %s", name) : fd;
}

int dir_make_path(const char *path, mode_t mode, struct error *err)
{
    AUTO_FREE char *partial = xstrdup(path);
    for (char *slash = partial; *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        bool last = slash[1 + strspn(slash + 1, "/")] == '\0';
        if (mkdir(partial, last ? mode : 0755) < 0 && errno != EEXIST)
            return error_errno(err, errno, "making the directory %s", partial);
        *slash = '/';
    }
    if (mkdir(path, mode) < 0 && errno != EEXIST)
        return error_errno(err, errno, "making the directory %s", path);
    return 0;
}

static int is_entry(const struct dirent *entry)
{
    return !streq(entry->d_name, ".") && !streq(entry->d_name, "..");
}

static int by_name(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

int dir_list(struct arena *arena, int dir, struct value **out, struct error *err)
{
    AUTO_FREE struct dirent **entries = NULL;
    int count = scandirat(dir, ".", &entries, is_entry, by_name);
    if (count < 0)
        return error_errno(err, errno, "listing a directory");
    *out = value_list(arena);
    for (int i = 0; i < count; i++) {
        list_add(*out, value_string(arena, entries[i]->d_name));
        free(entries[i]);
    }
    return 0;
}
