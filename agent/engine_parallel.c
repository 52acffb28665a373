#include "agent/engine_parallel.h"

#include "agent/engine_watchdog.h"
#include "common/fileio.h"
#include "common/msgpack.h"
#include "states/host/hung.h"

#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define ANSWER_LIMIT MIB(16)
#define NAP 100 /* a run that never woke would seem stuck */

static void give_up(void *answer)
{
    close_fd(answer);
    _exit(1);
}

static int enforce_watched(struct arena *arena, const struct enforcement *how, const struct state *state,
                           bool triggered, int64_t patience, int *answer, struct enforced *out)
{
    AUTO_ARENA struct arena *watched = arena_new();
    struct error ignored;
    if (watchdog_start(watched, patience, give_up, answer, &ignored) < 0)
        return -1;
    *out = enforce_state(arena, how, state, triggered);
    return 0;
}

static int send_answer(struct arena *arena, const struct enforced *enforced, int answer)
{
    struct value *record = value_map(arena);
    struct error ignored;
    map_set_int(record, "status", enforced->result.status);
    map_set_text(record, "comment", enforced->result.comment);
    map_set(record, "changes", enforced->result.changes);
    map_set_binary(record, "duration", BYTES(enforced->result.duration_ms));
    map_set_int(record, "errnum", enforced->errnum);
    return fd_write_all(answer, msgpack_bytes(arena, record), &ignored);
}

int aside_start(const struct enforcement *how, const struct state *state, bool triggered, int64_t patience,
                struct aside *out, struct error *err)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_errno(err, errno, "making a pipe");
    AUTO_CLOSE int ours = ends[0];
    AUTO_CLOSE int theirs = ends[1];
    pid_t parent = getpid(), pid = fork();
    if (pid < 0)
        return error_errno(err, errno, "starting a process");
    if (pid == 0) {
        struct arena *arena = arena_new();
        struct enforcement alone = { how->host, how->catalog };
        struct enforced enforced;
        alone.host->mounts = hung_mounts_new(arena); /* the parent's descriptors and askers stay its own */
        _exit(prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent ||
              enforce_watched(arena, &alone, state, triggered, patience, &theirs, &enforced) < 0 ||
              send_answer(arena, &enforced, theirs) < 0);
    }
    *out = (struct aside){ pid, take_fd(&ours) };
    return 0;
}

struct enforced aside_finish(struct arena *arena, struct aside *aside)
{
    AUTO_CLOSE int answer = take_fd(&aside->answer);
    AUTO(buf_wipe) struct buf packed = { 0 };
    struct value *record;
    struct error ignored;
    while (poll(&(struct pollfd){ answer, POLLIN }, 1, NAP) <= 0)
        continue;
    bool answered = fd_read_all(answer, ANSWER_LIMIT, &packed, &ignored) == 0 &&
                    msgpack_read(arena, buf_bytes(&packed), &record, &ignored) == 0;
    TEMP_FAILURE_RETRY(waitpid(aside->pid, NULL, answered ? 0 : WNOHANG));
    struct enforced out = { .result = { .status = STATUS_FAILED,
                                        .comment = "its process was killed, or got stuck in a system call",
                                        .changes = value_map(arena) } };
    if (!answered)
        return out;
    out.result.status = (enum status)map_int(record, "status", STATUS_FAILED);
    out.result.comment = map_text(record, "comment");
    out.result.changes = map_get(record, "changes");
    map_fixed(record, "duration", &out.result.duration_ms, sizeof(out.result.duration_ms));
    out.errnum = (int)map_int(record, "errnum", 0);
    return out;
}
