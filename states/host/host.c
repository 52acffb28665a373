#include "states/host/host.h"

#include "states/host/accounts.h"
#include "states/host/hung.h"
#include "states/host/packages.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

/* Past this many files and directories, syncing their whole file system is cheaper. */
#define MAX_UNSYNCED 64

struct unsynced {
    int fd;
    dev_t device;
    ino_t inode;
    bool whole_device;
};

static void host_close(void *resource)
{
    struct host *host = resource;
    for (size_t i = 0; i < host->unsynced_count; i++)
        close(host->unsynced[i].fd);
    table_free(&host->foreseen_files);
    close(host->root_fd);
}

int host_open(struct arena *arena, const char *root, struct host **out, struct error *err)
{
    AUTO_FREE char *real = realpath(root ? root : "/", NULL);
    int fd = real ? open(real, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
    if (fd < 0)
        return error_errno(err, errno, "opening the root %s", root ? root : "/");
    struct host *host = NEW(arena, struct host);
    *host = (struct host){
        .arena = arena,
        .root = streq(real, "/") ? NULL : arena_strdup(arena, real),
        .root_fd = fd,
        .self = geteuid(),
        .umask = DEFAULT_UMASK,
        .path_timeout = DEFAULT_PATH_TIMEOUT,
        .mounts = hung_mounts_new(arena),
        .accounts = account_cache_new(arena),
        .packages = package_cache_new(arena),
        .foreseen_entries = value_map(arena),
        .foreseen_settings = value_map(arena),
        .foreseen_services = value_map(arena),
    };
    arena_defer(arena, host_close, host);
    *out = host;
    return 0;
}

void host_sync_later(struct host *host, int fd)
{
    struct stat info;
    if (fstat(fd, &info) < 0) {
        host->sync_errnum = errno;
        return;
    }
    for (size_t i = 0; i < host->unsynced_count; i++) {
        struct unsynced *noted = &host->unsynced[i];
        if (noted->device != info.st_dev)
            continue;
        noted->whole_device |= host->unsynced_count >= MAX_UNSYNCED && noted->inode != info.st_ino;
        if (noted->whole_device || noted->inode == info.st_ino)
            return;
    }
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (copy < 0)
        host->sync_errnum = errno;
    else
        PUSH(host->arena, host->unsynced, host->unsynced_count, (struct unsynced){ copy, info.st_dev, info.st_ino });
}

void host_sync_entry_later(struct host *host, int dir, const char *name)
{
    AUTO_CLOSE int readable = openat(dir, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (readable >= 0)
        host_sync_later(host, readable);
}

static void sync_noted(struct host *host)
{
    for (size_t i = 0; i < host->unsynced_count; i++) {
        const struct unsynced *noted = &host->unsynced[i];
        /* EINVAL is from a file system that has nothing to sync. */
        if ((noted->whole_device ? syncfs(noted->fd) : fsync(noted->fd)) < 0 && errno != EINVAL)
            host->sync_errnum = errno;
        close(noted->fd);
    }
    host->unsynced_count = 0;
}

void host_release_mounts(struct host *host)
{
    struct stat root;
    for (size_t i = 0; i < host->unsynced_count; i++)
        if (fstat(host->root_fd, &root) < 0 || host->unsynced[i].device != root.st_dev)
            sync_noted(host);
}

int host_sync(struct host *host, struct error *err)
{
    sync_noted(host);
    return host->sync_errnum ? error_errno(err, host->sync_errnum, "syncing the changed files to disk") : 0;
}

void host_foresee(struct host *host, const char *kind, const char *name, const char *text)
{
    if (!map_get(host->foreseen_settings, kind))
        map_set(host->foreseen_settings, kind, value_map(host->arena));
    map_set_text(map_get(host->foreseen_settings, kind), name, text);
}

const char *host_foreseen(const struct host *host, const char *kind, const char *name)
{
    return map_text(map_get(host->foreseen_settings, kind), name);
}

int host_require_whole(const struct host *host, const char *what, struct error *err)
{
    return host->root ? error_set(err, "%s cannot be confined to --root, so nothing was done", what) : 0;
}

bool filesystem_is_plain(int fd)
{
    struct statfs info;
    return fstatfs(fd, &info) == 0 && (info.f_type == EXT4_SUPER_MAGIC || info.f_type == XFS_SUPER_MAGIC ||
                                       (uint32_t)info.f_type == BTRFS_SUPER_MAGIC);
}
