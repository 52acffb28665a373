#include "agent/exec.h"

#include "agent/joblog.h"
#include "agent/spool.h"
#include "common/clock.h"
#include "common/log.h"
#include "common/process.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <sys/eventfd.h>

#define OUTPUT_LIMIT KIB(256)

/* From its start until done is readable, all of it is the thread's. */
struct exec {
    struct arena *arena;
    pthread_t thread;
    int done;
    struct process process;
    struct report report;
};

static void *run_command(void *context)
{
    struct exec *exec = context;
    struct process_result result;
    struct error err;
    int64_t start = clock_steady();
    if (process_run(exec->arena, &exec->process, &result, &err) < 0) {
        exec->report.error = arena_strdup(exec->arena, err.message);
    } else {
        struct value *ending = value_map(exec->arena);
        map_set_binary(ending, "stdout", result.out);
        map_set_binary(ending, "stderr", result.err);
        map_set_int(ending, "exit", result.status);
        map_set_bool(ending, "timed_out", result.timed_out);
        map_set_bool(ending, "truncated", result.truncated);
        exec->report.command = ending;
        exec->report.error = NULL;
    }
    exec->report.duration_ms = clock_steady() - start;
    eventfd_write(exec->done, 1);
    return NULL;
}

static struct process process_of(struct arena *arena, const struct exec_order *order)
{
    const char **argv = NEW_ARRAY(arena, const char *, value_count(order->command) + 1);
    for (size_t i = 0; i < value_count(order->command); i++) {
        const char *word = value_text(value_at(order->command, i));
        argv[i] = arena_strdup(arena, word ? word : "");
    }
    struct value *environment = value_map(arena);
    map_set_text(environment, "REEVE_JOB", order->job.text);
    if (order->host_root)
        map_set_text(environment, "REEVE_ROOT", order->host_root);
    return (struct process){ argv, order->timeout, environment, .directory = order->host_root,
                             .output_limit = OUTPUT_LIMIT };
}

static void exec_release(void *resource)
{
    struct exec *exec = resource;
    close_fd(&exec->done);
}

int exec_start(int state_dir, int spool, const struct exec_order *order, struct exec **out, struct error *err)
{
    /* A draft that could not be filed earlier must not be written over. */
    if (exec_finish(out, spool, err) < 0)
        return -1;
    AUTO_ARENA struct arena *arena = arena_new();
    struct exec *exec = NEW(arena, struct exec);
    *exec = (struct exec){ arena, .done = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK) };
    if (exec->done < 0)
        return error_errno(err, errno, "eventfd");
    arena_defer(arena, exec_release, exec);
    exec->process = process_of(arena, order);
    exec->report = (struct report){
        .run = id_new(),
        .job = order->job,
        .command = value_map(arena),
        .started = clock_wall(),
        .error = "the agent was stopped while the command ran, and the command with it",
    };
    if (spool_write_draft(spool, &exec->report, err) < 0 || joblog_add(state_dir, &order->job, err) < 0)
        return error_wrap(err, "not starting a command that could not be reported");

    log_info("job %s: running %s", order->job.text, exec->process.argv[0]); /* its arguments may be secret */
    int problem = pthread_create(&exec->thread, NULL, run_command, exec);
    if (problem)
        return error_errno(err, problem, "starting a thread");
    arena_retain(arena);
    *out = exec;
    return 0;
}

int exec_fd(const struct exec *exec)
{
    return exec ? exec->done : -1;
}

static int complete_draft(struct exec *exec, int spool, struct error *err)
{
    if (eventfd_read(exec->done, &(eventfd_t){ 0 }) < 0)
        return 0;
    pthread_join(exec->thread, NULL);
    AUTO_ARENA struct arena *arena = exec->arena;
    return spool_write_draft(spool, &exec->report, err);
}

int exec_finish(struct exec **exec, int spool, struct error *err)
{
    if (*exec && complete_draft(TAKE(*exec), spool, err) < 0)
        log_error(err);
    AUTO_ARENA struct arena *arena = arena_new();
    struct report report;
    int filed = spool_file_command_draft(spool, arena, &report, err);
    if (filed > 0 && report.error)
        log_warning("job %s: %s", report.job.text, report.error);
    else if (filed > 0)
        log_info("job %s: exit status %" PRId64, report.job.text, map_int(report.command, "exit", -1));
    return filed < 0 ? -1 : 0;
}
