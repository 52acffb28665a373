#include "states/host/overwrite.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

/* Makes the file hold text, whose bytes before start it has already. Returns 0 or an errno. */
static int write_from(int fd, struct bytes text, size_t start)
{
    for (size_t at = start; at < text.length;) {
        ssize_t written = pwrite(fd, text.data + at, text.length - at, (off_t)at);
        if (written < 0)
            return errno;
        at += (size_t)written;
    }
    return ftruncate(fd, (off_t)text.length) < 0 || fsync(fd) < 0 ? errno : 0;
}

/* Forked from a program with threads, so it makes only system calls. It holds the lock that the next run awaits. */
_Noreturn static void write_or_undo(int fd, struct bytes old, struct bytes new, size_t start)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    setsid();
    int errnum = write_from(fd, new, start);
    if (errnum)
        write_from(fd, old, start);
    _exit(errnum);
}

static int run_writer(int fd, struct bytes old, struct bytes new, const char *path, struct error *err)
{
    size_t start = 0;
    while (start < MIN(old.length, new.length) && old.data[start] == new.data[start])
        start++;
    if (new.length > 0 && fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, (off_t) new.length) < 0 && errno != EOPNOTSUPP)
        return error_errno(err, errno, "writing %s", path);
    pid_t writer = fork();
    if (writer == 0)
        write_or_undo(fd, old, new, start);
    int status = 0;
    if (writer < 0 || TEMP_FAILURE_RETRY(waitpid(writer, &status, 0)) < 0)
        return error_errno(err, errno, "writing %s", path);
    if (!WIFEXITED(status))
        return error_set(err, "the writing of %s was killed, and may have left it partly written", path);
    return WEXITSTATUS(status) ? error_errno(err, WEXITSTATUS(status), "writing %s", path) : 0;
}

int overwrite_bytes(const struct place *place, int fd, const struct content *content, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct bytes old, new;
    if (content->size > PLACE_MAX_READ)
        return error_set(err, "%s can only be written in place, which has a limit of %zu MiB", place->path,
                         PLACE_MAX_READ >> 20);
    if (place_read(arena, place, &old, err) < 0 || content_bytes(arena, content, &new, err) < 0)
        return -1;
    return run_writer(fd, old, new, place->path, err);
}
