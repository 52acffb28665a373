#include "common/process.h"

#include "common/clock.h"
#include "common/fileio.h"
#include "common/keeper.h"

#include <errno.h>
#include <grp.h>
#include <poll.h>
#include <pwd.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#define KILL_PATIENCE SECONDS(5)   /* a process that is stuck in the kernel is then left behind */
#define START_PATIENCE SECONDS(20) /* for a detached program to say that it could not start */
#define LONGEST_NAP 50             /* milliseconds between two looks at a silent program */
#define READ_SIZE KIB(64)
#define DRAIN_READS 32 /* enough for the largest pipe, and for a terminal, which gives less at a time */

/* The child's descriptors, by number. It writes a struct failure to REPORT unless it gets to exec. */
enum channel { INPUT, OUTPUT, ERRORS, REPORT, CHANNELS };

enum stage { STAGE_SETUP, STAGE_ROOT, STAGE_USER, STAGE_DIRECTORY, STAGE_EXEC };

struct failure {
    enum stage stage;
    int errnum;
};

struct channels {
    int ours[CHANNELS], theirs[CHANNELS];
};

struct capture {
    struct buf text;
    size_t total;
};

void process_init(void)
{
    signal(SIGCHLD, SIG_DFL);
}

static void close_all(int fds[static CHANNELS])
{
    for (int i = 0; i < CHANNELS; i++)
        close_fd(&fds[i]);
}

static void channels_close(struct channels *channels)
{
    close_all(channels->ours);
    close_all(channels->theirs);
}

/* As pipe2. What is written arrives unchanged, without a terminal's carriage returns. */
static int open_terminal(int ends[static 2])
{
    AUTO_CLOSE int ours = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    char name[64];
    struct termios modes;
    if (ours < 0 || unlockpt(ours) < 0 || ptsname_r(ours, name, sizeof(name)) != 0 || tcgetattr(ours, &modes) < 0)
        return -1;
    cfmakeraw(&modes);
    if (tcsetattr(ours, TCSANOW, &modes) < 0 || (ends[1] = open(name, O_WRONLY | O_NOCTTY | O_CLOEXEC)) < 0)
        return -1;
    ends[0] = take_fd(&ours);
    return 0;
}

static int channels_open(struct channels *channels, const struct process *process, struct error *err)
{
    /* Feeding a pipe could block or raise SIGPIPE. */
    if ((channels->theirs[INPUT] = fd_of_bytes("a program's input", process->input, err)) < 0)
        return -1;
    for (int i = OUTPUT; i < CHANNELS; i++) {
        int ends[2];
        bool terminal = process->terminal && i != REPORT;
        if ((terminal ? open_terminal(ends) : pipe2(ends, O_CLOEXEC)) < 0)
            return error_errno(err, errno, "making a %s", terminal ? "terminal" : "pipe");
        channels->ours[i] = ends[0];
        channels->theirs[i] = ends[1];
        fcntl(ends[0], F_SETFL, O_NONBLOCK);
    }
    return 0;
}

static char **make_environment(struct arena *arena, const struct process *process)
{
    struct value *all = value_map(arena);
    map_set_text(all, "PATH", PROCESS_PATH);
    if (!process->bare)
        map_set_text(all, "LANG", "C.UTF-8");
    struct passwd entry, *self = NULL;
    char room[KIB(4)];
    if (!process->bare && getpwuid_r(geteuid(), &entry, room, sizeof(room), &self) == 0 && self) {
        map_set_text(all, "HOME", self->pw_dir);
        map_set_text(all, "USER", self->pw_name);
        map_set_text(all, "LOGNAME", self->pw_name);
    }
    FOR_EACH_ENTRY(name, text, process->environment)
        map_put(all, name, text);
    char **environment = NEW_ARRAY(arena, char *, value_count(all) + 1), **next = environment;
    FOR_EACH_ENTRY(name, text, all)
        *next++ = arena_printf(arena, "%s=%s", value_text(name), value_text(text) ? value_text(text) : "");
    return environment;
}

static bool place_descriptors(int fds[static CHANNELS])
{
    /* Out of the way first, in case one has the number that another needs. */
    for (int i = 0; i < CHANNELS; i++) {
        int moved = fcntl(fds[i], F_DUPFD_CLOEXEC, CHANNELS);
        if (moved < 0)
            return false;
        fds[i] = moved;
    }
    for (int i = 0; i < CHANNELS; i++)
        if (dup3(fds[i], i, i == REPORT ? O_CLOEXEC : 0) < 0)
            return false;
    fds[REPORT] = REPORT;
    closefrom(CHANNELS);
    return true;
}

/* Runs between fork and exec, where another thread may have held any lock. Returns the stage that failed. */
static enum stage become_program(const struct process *process, int fds[static CHANNELS], char **environment)
{
    fds[INPUT] = process->input_file ? *process->input_file : fds[INPUT];
    fds[OUTPUT] = process->output_file ? *process->output_file : fds[OUTPUT];
    fds[ERRORS] = process->merge_errors ? fds[OUTPUT] : fds[ERRORS];
    sigset_t none;
    sigemptyset(&none);
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    if (setsid() < 0 || !place_descriptors(fds) || sigprocmask(SIG_SETMASK, &none, NULL) < 0)
        return STAGE_SETUP;
    if (process->root && (chroot(process->root) < 0 || chdir("/") < 0))
        return STAGE_ROOT;
    const struct process_user *user = process->user;
    if (user && (setgroups(user->group_count, user->groups) < 0 || setgid(user->gid) < 0 || setuid(user->uid) < 0))
        return STAGE_USER;
    if (chdir("/") < 0 || (process->directory && chdir(process->directory) < 0 && !process->directory_optional))
        return STAGE_DIRECTORY;
    umask(process->umask ? *process->umask : 022);
    environ = environment;
    execvp(process->argv[0], (char *const *)process->argv);
    return STAGE_EXEC;
}

static _Noreturn void give_up(const struct channels *channels, enum stage stage)
{
    struct failure failure = { stage, errno };
    _exit(write(channels->theirs[REPORT], &failure, sizeof(failure)) < 0 ? 126 : 127);
}

static int explain(const struct process *process, struct failure failure, struct error *err)
{
    switch (failure.stage) {
    case STAGE_ROOT:
        return error_errno(err, failure.errnum, "changing the root to %s", process->root);
    case STAGE_USER:
        return error_errno(err, failure.errnum, "changing to uid %u", process->user->uid);
    case STAGE_DIRECTORY:
        return error_errno(err, failure.errnum, "entering %s", process->directory ? process->directory : "/");
    default:
        return error_errno(err, failure.errnum, "starting %s", process->argv[0]);
    }
}

static void keep_end(struct buf *text, size_t length)
{
    if (text->length <= length)
        return;
    memmove(text->data, text->data + text->length - length, length);
    buf_truncate(text, length);
}

/* Reads once, and says whether there was anything. At the end of the stream it takes pipe out of the poll. */
static bool capture_more(struct capture *capture, struct pollfd *pipe, size_t limit)
{
    char piece[READ_SIZE];
    ssize_t got = pipe->fd < 0 ? 0 : read(pipe->fd, piece, sizeof(piece));
    if (got == 0 || (got < 0 && errno == EIO)) /* which is how a terminal ends */
        pipe->fd = -1;
    if (got <= 0)
        return false;
    buf_add(&capture->text, piece, (size_t)got);
    capture->total += (size_t)got;
    if (capture->text.length > 2 * limit)
        keep_end(&capture->text, limit);
    return true;
}

/* It is not reaped yet, so that its number, which is its session's too, stays taken. */
static bool has_ended(pid_t pid)
{
    siginfo_t info = { 0 };
    return waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) < 0 || info.si_pid != 0;
}

/*
 * The end of the output is not the program's: it may close the pipes early, or leave them to a daemon. So its end is
 * looked for between short naps. A pidfd would need Linux 5.3, and SIGCHLD belongs to the whole process.
 */
static void collect(struct arena *arena, const struct process *process, pid_t pid, const struct channels *channels,
                    struct process_result *out)
{
    size_t limit = process->output_limit ? process->output_limit : PROCESS_OUTPUT_LIMIT;
    struct pollfd watched[] = { { channels->ours[OUTPUT], POLLIN }, { channels->ours[ERRORS], POLLIN } };
    struct capture captures[COUNT(watched)] = { 0 };
    int64_t now = clock_steady(), deadline = now + MIN(process->timeout, NEVER - now);
    for (int nap = 1; !has_ended(pid) && !(out->timed_out && now >= deadline); now = clock_steady()) {
        if (now >= deadline) {
            kill_session(pid);
            out->timed_out = true;
            deadline = now + KILL_PATIENCE;
        }
        bool stirred = poll(watched, COUNT(watched), nap) > 0;
        nap = stirred ? 1 : MIN(2 * nap, LONGEST_NAP);
        for (size_t i = 0; i < COUNT(captures); i++)
            capture_more(&captures[i], &watched[i], limit);
    }
    struct bytes *streams[] = { &out->out, &out->err };
    for (size_t i = 0; i < COUNT(captures); i++) {
        struct buf *text = &captures[i].text;
        for (int reads = 0; reads < DRAIN_READS && capture_more(&captures[i], &watched[i], limit);)
            reads++;
        keep_end(text, limit);
        out->truncated |= captures[i].total > limit;
        *streams[i] = (struct bytes){ arena_copy(arena, text->data, text->length), text->length };
        buf_free(text);
    }
}

int process_run(struct arena *arena, const struct process *process, struct process_result *out, struct error *err)
{
    AUTO(channels_close) struct channels channels = { { -1, -1, -1, -1 }, { -1, -1, -1, -1 } };
    AUTO(keeper_dismiss) struct keeper keeper = { .pipe = -1 };
    if (keeper_start(&keeper, err) < 0 || channels_open(&channels, process, err) < 0)
        return -1;
    char **environment = make_environment(arena, process);
    struct failure failure;
    pid_t pid = fork();
    if (pid < 0)
        return error_errno(err, errno, "starting %s", process->argv[0]);
    if (pid == 0)
        give_up(&channels,
                keeper_enlist(&keeper) ? become_program(process, channels.theirs, environment) : STAGE_SETUP);
    close_all(channels.theirs);

    struct process_result result = { 0 };
    collect(arena, process, pid, &channels, &result);
    int status = SIGKILL;
    if (TEMP_FAILURE_RETRY(waitpid(pid, &status, result.timed_out ? WNOHANG : 0)) < 0)
        return error_errno(err, errno, "waiting for %s", process->argv[0]);
    if (read(channels.ours[REPORT], &failure, sizeof(failure)) == sizeof(failure))
        return explain(process, failure, err);
    result.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    *out = result;
    return 0;
}

/* The parent of a detached program. It holds none of the caller's descriptors, and so none of its locks. */
static _Noreturn void supervise(const struct process *process, pid_t pid, const char *leftover)
{
    closefrom(0);
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    for (int64_t start = clock_steady(); !has_ended(pid);) {
        int64_t left = MIN(process->timeout - (clock_steady() - start), HOURS(1));
        if (left <= 0) {
            kill_session(pid);
            break;
        }
        sigtimedwait(&child, NULL, &(struct timespec){ left / 1000, left % 1000 * 1000000 });
    }
    _exit(leftover && unlink(leftover) < 0);
}

static _Noreturn void detach(const struct process *process, struct channels *channels, char **environment,
                             const char *leftover)
{
    stand_apart();
    pid_t pid = chdir("/") < 0 ? -1 : fork();
    if (pid > 0)
        _exit(0); /* so the caller has no child to wait for */
    if (pid == 0 && (pid = fork()) > 0)
        supervise(process, pid, leftover);
    give_up(channels, pid < 0 ? STAGE_SETUP : become_program(process, channels->theirs, environment));
}

int process_detach(struct arena *arena, const struct process *process, const char *leftover, struct error *err)
{
    AUTO(channels_close) struct channels channels = { { -1, -1, -1, -1 }, { -1, -1, -1, -1 } };
    AUTO_CLOSE int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (nowhere < 0)
        return error_errno(err, errno, "opening /dev/null");
    if (channels_open(&channels, process, err) < 0)
        return -1;
    struct process silent = *process;
    silent.output_file = &nowhere;
    silent.merge_errors = true;
    char **environment = make_environment(arena, process);
    pid_t pid = fork();
    if (pid < 0)
        return error_errno(err, errno, "starting %s", process->argv[0]);
    if (pid == 0)
        detach(&silent, &channels, environment, leftover);
    close_all(channels.theirs);
    TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
    struct failure failure;
    TEMP_FAILURE_RETRY(poll(&(struct pollfd){ channels.ours[REPORT], POLLIN }, 1, START_PATIENCE));
    return read(channels.ours[REPORT], &failure, sizeof(failure)) == sizeof(failure) ? explain(process, failure, err)
                                                                                     : 0;
}
