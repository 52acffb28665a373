#include "agent/engine_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define LOCK_DIRECTORY "/run/reeve"
#define HOST_LEDGER "/var/lib/reeve/owed"
#define LOCAL_LEDGER ".reeve-owed" /* in a root or a home */

/* Only root can open it, so no user can hold up root's runs. */
static int open_host_lock(void)
{
    if (mkdir(LOCK_DIRECTORY, 0755) < 0 && errno != EEXIST)
        return -1;
    return open(LOCK_DIRECTORY "/run.lock", O_RDONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
}

/* A root is its own lock, so that nothing has to be written. So is the home of a user who may not take the host's. */
static int open_lock(const struct host *host, struct run_lock *lock, struct error *err)
{
    if (host->root) {
        *lock = (struct run_lock){ openat(host->root_fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC),
                                   arena_printf(host->arena, "%s/" LOCAL_LEDGER, host->root) };
        return lock->fd < 0 ? error_errno(err, errno, "opening the root %s", host->root) : 0;
    }
    *lock = (struct run_lock){ open_host_lock(), HOST_LEDGER };
    if (lock->fd >= 0)
        return 0;
    if (errno != EACCES && errno != EPERM && errno != EROFS && errno != ENOENT)
        return error_errno(err, errno, "opening the lock in " LOCK_DIRECTORY);
    const char *home = getenv("HOME");
    lock->fd = home && *home == '/' ? open(home, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    lock->ledger = lock->fd < 0 ? NULL : arena_printf(host->arena, "%s/" LOCAL_LEDGER, home);
    return 0;
}

int run_lock_take(const struct host *host, void (*on_wait)(void), struct run_lock *out, struct error *err)
{
    if (open_lock(host, out, err) < 0)
        return -1;
    if (out->fd < 0 || flock(out->fd, LOCK_EX | LOCK_NB) == 0)
        return 0;
    if (errno == EWOULDBLOCK && on_wait)
        on_wait();
    if (TEMP_FAILURE_RETRY(flock(out->fd, LOCK_EX)) < 0)
        return error_errno(err, errno, "waiting for other runs");
    return 0;
}

/* A child that is stuck may still share the descriptor. */
void run_lock_release(struct run_lock *lock)
{
    if (lock->fd >= 0)
        flock(lock->fd, LOCK_UN);
    close_fd(&lock->fd);
}
