/* runner.c - the agent's side. */
#include "agent/runner.h"

#include "common/clock.h"
#include "common/fileio.h"
#include "common/msgpack.h"
#include "common/respawn.h"

#include <errno.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXIT_PATIENCE SECONDS(2)

/* The runner reads its orders from standard input, and has the other two descriptors under the same numbers. */
static int spawn(const struct value *orders, int state_dir, int done, pid_t *out, struct error *err)
{
    AUTO(buf_wipe) struct buf packed = { 0 };
    msgpack_write(orders, &packed);
    AUTO_CLOSE int input = fd_of_bytes("the run's orders", buf_bytes(&packed), err);
    if (input < 0)
        return -1;
    const struct handover fds[] = { { input, STDIN_FILENO }, { state_dir, state_dir }, { done, done } };
    return respawn(RUNNER_FLAG, "the run", fds, COUNT(fds), out, err);
}

int runner_start(int state_dir, const struct value *manifest, const struct engine_options *options,
                 const struct report *draft, struct runner *out, struct error *err)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_errno(err, errno, "pipe");
    AUTO_CLOSE int done_here = ends[0];
    AUTO_CLOSE int done_there = ends[1];

    AUTO_ARENA struct arena *arena = arena_new();
    AUTO_BUF struct buf report = { 0 };
    report_write(draft, &report);
    struct value *orders = value_map(arena);
    map_set(orders, "manifest", manifest);
    map_set_text(orders, "root", options->root);
    map_set_int(orders, "path_timeout", options->path_timeout);
    map_set_binary(orders, "report", buf_bytes(&report));
    map_set_int(orders, "agent", getpid());
    map_set_int(orders, "state_dir", state_dir);
    map_set_int(orders, "done", done_there);

    pid_t pid;
    if (spawn(orders, state_dir, done_there, &pid, err) < 0)
        return -1;
    *out = (struct runner){ pid, take_fd(&done_here) };
    return 0;
}

bool runner_has_ended(const struct runner *runner)
{
    return poll(&(struct pollfd){ runner->done, POLLIN }, 1, 0) > 0;
}

int runner_finish(struct runner *runner, struct error *err)
{
    int status;
    pid_t ended;
    for (int64_t deadline = clock_steady() + EXIT_PATIENCE;
         (ended = waitpid(runner->pid, &status, WNOHANG)) == 0 && clock_steady() < deadline;)
        clock_pause(1);
    close_fd(&runner->done);
    runner->pid = 0;
    if (ended == 0)
        return error_set(err, "the run's process is stuck in the kernel, and is left behind");
    if (ended < 0)
        return error_errno(err, errno, "waiting for the run");
    if (WIFSIGNALED(status))
        return error_set(err, "the run was ended by signal %d (%s)", WTERMSIG(status), strsignal(WTERMSIG(status)));
    return WEXITSTATUS(status) ? error_set(err, "the run exited with status %d", WEXITSTATUS(status)) : 0;
}
