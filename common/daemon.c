#include "common/daemon.h"

#include "common/clock.h"
#include "common/dirtree.h"
#include "common/fileio.h"
#include "common/log.h"
#include "common/supervisor.h"

#include <errno.h>
#include <link.h>
#include <malloc.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

enum { STATE_FORMAT = 1, LOCK_ATTEMPTS = 40, LOCK_PAUSE = 50 };

#define MARK "reeve %s %d\n"

int state_dir_mark(int dir, const char *role, struct error *err)
{
    AUTO_FREE char *mark = xprintf(MARK, role, STATE_FORMAT);
    return file_replace(dir, "format", bytes_of(mark), err);
}

static int check_format(int dir, const char *role, struct error *err)
{
    AUTO_FREE char *wanted = xprintf(MARK, role, STATE_FORMAT);
    AUTO_BUF struct buf found = { 0 };
    if (file_read(dir, "format", KIB(1), &found, err) < 0)
        return err->errnum == ENOENT ? state_dir_mark(dir, role, err) : -1;
    if (!streq(buf_text(&found), wanted))
        return error_set(err, "it is marked '%.*s', and this program needs 'reeve %s %d'",
                         (int)strcspn(buf_text(&found), "\n"), buf_text(&found), role, STATE_FORMAT);
    return 0;
}

/* A daemon that was just killed, or its child, may take a moment to let go. */
static int lock(int dir, struct error *err)
{
    for (int attempt = 1; flock(dir, LOCK_EX | LOCK_NB) < 0; attempt++) {
        if (errno != EWOULDBLOCK)
            return error_errno(err, errno, "locking it");
        if (attempt == LOCK_ATTEMPTS)
            return error_set(err, "another process is using it");
        clock_pause(LOCK_PAUSE);
    }
    return 0;
}

/* O_PATH needs no right to the directory, so the wrong user learns whose it is and not just "Permission denied". */
static int open_own(const char *path, struct error *err)
{
    AUTO_CLOSE int place = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    struct stat status;
    if (place < 0 || fstat(place, &status) < 0)
        return error_errno(err, errno, "opening it");
    if (status.st_uid != geteuid())
        return error_set(err, "it belongs to uid %u, and this program runs as uid %u; start it as the owner",
                         status.st_uid, geteuid());
    if (status.st_mode & S_IWOTH)
        return error_set(err, "any user can write to it; give it mode 0700");
    int dir = openat(place, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return dir < 0 ? error_errno(err, errno, "opening it") : dir;
}

static int claim(const char *path, const char *role, struct error *err)
{
    AUTO_CLOSE int dir = dir_make_path(path, 0700, err) < 0 ? -1 : open_own(path, err);
    return dir < 0 || lock(dir, err) < 0 || check_format(dir, role, err) < 0 ? -1 : take_fd(&dir);
}

int state_dir_open(const char *path, const char *role, struct error *err)
{
    int dir = claim(path, role, err);
    return dir < 0 ? error_wrap(err, "state directory %s", path) : dir;
}

void memory_keep_warm(void)
{
    mallopt(M_TRIM_THRESHOLD, MIB(4));
    mallopt(M_MMAP_THRESHOLD, MIB(1));
}

void memory_keep_private(void)
{
    prctl(PR_SET_DUMPABLE, 0);
}

static int shed_code(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size, (void)unused;
    for (const ElfW(Phdr) *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum; segment++) {
        char *start = (char *)object->dlpi_addr + segment->p_vaddr; // NOLINT(performance-no-int-to-ptr)
        const size_t page = (size_t)getpagesize(), head = -(uintptr_t)start % page;
        if (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W) && segment->p_filesz > head)
            madvise(start + head, (segment->p_filesz - head) / page * page, MADV_DONTNEED);
    }
    return 0;
}

void memory_shed(void)
{
    malloc_trim(0);
    dl_iterate_phdr(shed_code, NULL);
}

static sigset_t stop_signals(void)
{
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTERM);
    sigaddset(&stop, SIGINT);
    if (is_supervised())
        sigaddset(&stop, SIGHUP);
    return stop;
}

int stop_signals_open(struct error *err)
{
    const sigset_t stop = stop_signals();
    sigprocmask(SIG_BLOCK, &stop, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    int fd = signalfd(-1, &stop, SFD_CLOEXEC | SFD_NONBLOCK);
    return fd < 0 ? error_errno(err, errno, "signalfd") : fd;
}

static bool reload_asked;

unsigned stop_signals_take(void)
{
    static unsigned stops;
    const sigset_t stop = stop_signals();
    for (int taken; (taken = TEMP_FAILURE_RETRY(sigtimedwait(&stop, NULL, &(struct timespec){ 0 }))) > 0;) {
        reload_asked |= taken == SIGHUP;
        stops += taken != SIGHUP;
    }
    return stops;
}

int reload_if_asked(struct error *err)
{
    if (stop_signals_take() > 0 || !reload_asked)
        return 0;
    log_info("reloading");
    return supervisor_start_again(err);
}

/* With the draft that a crash in file_replace may have left. */
int state_remove(int dir, const char *name, struct error *err)
{
    AUTO_FREE char *draft = xprintf(".%s.new", name);
    if (dirtree_remove(dir, draft, err) < 0 || dirtree_remove(dir, name, err) < 0)
        return -1;
    return fsync(dir) < 0 ? error_errno(err, errno, "removing %s", name) : 0;
}
