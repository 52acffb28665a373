/*
 * saboteur.c - a library for LD_PRELOAD that makes a program's disk fail and its clock jump. saboteur.py steers it
 * through the file that SABOTEUR names, which all of the program's processes map.
 *
 * It also copies each draft of a report to that name with ".drafts", before and after the draft is renamed into place.
 * That is how the checker knows what an agent has done, whatever the agent says later.
 */
#undef _FORTIFY_SOURCE

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

static struct orders {
    _Atomic int64_t clock_offset; /* in seconds */
    _Atomic int64_t errnum;       /* ENOSPC fails what needs room, and EROFS all that writes */
    _Atomic int64_t countdown;    /* the call that takes it to 0 fails with EIO, or if fatal kills the process group */
    _Atomic int64_t fatal;
    char scope[PATH_MAX]; /* only paths that start with it fail */
} idle, *orders = &idle;

static int witness = -1;

__attribute__((constructor)) static void start(void)
{
    char drafts[PATH_MAX];
    const char *path = getenv("SABOTEUR");
    const int fd = (int)syscall(SYS_openat, AT_FDCWD, path, O_RDWR);
    snprintf(drafts, sizeof drafts, "%s.drafts", path);
    witness = (int)syscall(SYS_openat, AT_FDCWD, drafts, O_WRONLY | O_APPEND | O_CLOEXEC);
    orders = mmap(NULL, sizeof(*orders), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (orders == MAP_FAILED || witness < 0)
        abort();
    close(fd);
}

static bool in_scope(int fd, const char *name)
{
    char link[64], path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    if (name && *name == '/')
        snprintf(path, sizeof path, "%s", name);
    else if (fd == STDERR_FILENO || readlink(link, path, sizeof path - 1) < 0)
        return false;
    return strncmp(path, orders->scope, strlen(orders->scope)) == 0;
}

enum need { NO_ROOM, ROOM };

/* Sets errno if the call is to fail. */
static bool fails(int fd, const char *name, enum need need)
{
    const int errnum = (int)orders->errnum;
    if ((!errnum && orders->countdown <= 0) || !in_scope(fd, name))
        return false;
    errno = errnum ? errnum : EIO;
    return errnum ? errnum != ENOSPC || need == ROOM : --orders->countdown == 0;
}

static int failure(void)
{
    if (orders->fatal)
        kill(0, SIGKILL);
    return -1;
}

/* A write that fails leaves half of its bytes. */
ssize_t write(int fd, const void *buf, size_t n)
{
    if (!fails(fd, NULL, ROOM))
        return syscall(SYS_write, fd, buf, n);
    if (errno != EROFS)
        syscall(SYS_write, fd, buf, n / 2);
    return failure();
}

ssize_t pwrite64(int fd, const void *buf, size_t n, off64_t offset)
{
    return fails(fd, NULL, ROOM) ? failure() : syscall(SYS_pwrite64, fd, buf, n, offset);
}

static int open_at(int dir, const char *name, int flags, va_list more)
{
    const mode_t mode = flags & (O_CREAT | O_TMPFILE) ? va_arg(more, mode_t) : 0;
    if (flags & O_CREAT && fails(dir, name, faccessat(dir, name, F_OK, 0) < 0 ? ROOM : NO_ROOM))
        return failure();
    return (int)syscall(SYS_openat, dir, name, flags, mode);
}

int openat(int fd, const char *file, int oflag, ...)
{
    va_list more;
    va_start(more, oflag);
    const int opened = open_at(fd, file, oflag, more);
    va_end(more);
    return opened;
}

int open64(const char *file, int oflag, ...)
{
    va_list more;
    va_start(more, oflag);
    const int opened = open_at(AT_FDCWD, file, oflag, more);
    va_end(more);
    return opened;
}

int mkdirat(int fd, const char *path, mode_t mode)
{
    return fails(fd, path, ROOM) ? failure() : (int)syscall(SYS_mkdirat, fd, path, mode);
}

int unlinkat(int fd, const char *name, int flag)
{
    return fails(fd, name, NO_ROOM) ? failure() : (int)syscall(SYS_unlinkat, fd, name, flag);
}

int mkdir(const char *path, mode_t mode)
{
    return mkdirat(AT_FDCWD, path, mode);
}

int linkat(int fromfd, const char *from, int tofd, const char *to, int flags)
{
    return fails(tofd, to, ROOM) ? failure() : (int)syscall(SYS_linkat, fromfd, from, tofd, to, flags);
}

int fchmod(int fd, mode_t mode)
{
    return fails(fd, NULL, NO_ROOM) ? failure() : (int)syscall(SYS_fchmod, fd, mode);
}

int fchownat(int fd, const char *file, uid_t owner, gid_t group, int flag)
{
    return fails(fd, file, NO_ROOM) ? failure() : (int)syscall(SYS_fchownat, fd, file, owner, group, flag);
}

int ftruncate64(int fd, off64_t length)
{
    return fails(fd, NULL, NO_ROOM) ? failure() : (int)syscall(SYS_ftruncate, fd, length);
}

int fsync(int fd)
{
    return fails(fd, NULL, NO_ROOM) ? failure() : (int)syscall(SYS_fsync, fd);
}

int fdatasync(int fildes)
{
    return fsync(fildes);
}

int syncfs(int fd)
{
    return fsync(fd);
}

/* A record is a byte that says whether the draft is in place, its length, and its content. */
static void testify(int dir, const char *name, bool in_place)
{
    static char content[1 << 20];
    const int fd = (int)syscall(SYS_openat, dir, name, O_RDONLY | O_CLOEXEC);
    int32_t length = (int32_t)read(fd, content, sizeof content);
    const struct iovec parts[] = { { &in_place, 1 }, { &length, sizeof length }, { content, (size_t)length } };
    if (length < 0 || writev(witness, parts, 3) < 0)
        abort();
    close(fd);
}

int renameat(int oldfd, const char *old, int newfd, const char *new)
{
    const bool draft = strncmp(new, "draft", strlen("draft")) == 0;
    if (fails(oldfd, old, NO_ROOM))
        return failure();
    if (draft)
        testify(oldfd, old, false);
    const int result = (int)syscall(SYS_renameat2, oldfd, old, newfd, new, 0);
    if (draft && result == 0)
        testify(newfd, new, true);
    return result;
}

int rename(const char *old, const char *new)
{
    return renameat(AT_FDCWD, old, AT_FDCWD, new);
}

int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
    const int result = (int)syscall(SYS_clock_gettime, clock_id, tp);
    if (clock_id == CLOCK_REALTIME || clock_id == CLOCK_REALTIME_COARSE)
        tp->tv_sec += orders->clock_offset;
    return result;
}
