/* schedule.c - when the agent connects, runs and reports: once, or for as long as it lives. */
#include "agent/agent.h"

#include "agent/pauses.h"
#include "common/clock.h"
#include "common/daemon.h"
#include "common/supervisor.h"

#include <errno.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/inotify.h>
#include <unistd.h>

enum { EXIT_STATE_FAILED = 1, EXIT_PAUSED = 3, REPORTS_PER_TURN = 32 };

#define ONCE_PATIENCE SECONDS(2)
#define ONCE_RETRY 250
#define LONG_REST SECONDS(5)
#define DELIVERY_RETRY SECONDS(30)

static int runner_fd(const struct agent *agent)
{
    return agent->runner.pid ? agent->runner.done : -1;
}

/* For a descriptor whose only news is that it was readable. */
static void drain(int fd)
{
    char news[1024];
    while (read(fd, news, sizeof news) > 0)
        continue;
}

/* Takes the signal to stop. A run or a command is let finish, unless one comes again that is not for a reload. */
static void wind_down(struct agent *agent)
{
    const unsigned stops = stop_signals_take(), tolerated = MAX(stops, is_supervised());
    if (!agent->runner.pid && !agent->exec)
        return;
    log_info("stopping when this %s has ended; signal again to cut it short", agent->runner.pid ? "run" : "command");
    const int work[] = { runner_fd(agent), exec_fd(agent->exec) };
    for (size_t i = 0; i < COUNT(work); i++) {
        struct pollfd fds[] = { { agent->uplink.stop_fd, POLLIN }, { work[i], POLLIN } };
        while (work[i] >= 0 && !fds[1].revents && stop_signals_take() <= tolerated)
            poll(fds, COUNT(fds), poll_timeout(supervisor_tend(NEVER)));
    }
    if (agent->runner.pid && !runner_has_ended(&agent->runner))
        kill(agent->runner.pid, SIGKILL);
    stop_signals_take();
}

static void wait_for_runner(struct agent *agent)
{
    struct error ignored;
    while (agent->runner.pid && !runner_has_ended(&agent->runner)) {
        if (uplink_told_to_stop(&agent->uplink)) {
            wind_down(agent);
            return;
        }
        uplink_idle(&agent->uplink, runner_fd(agent), NEVER, &ignored);
    }
}

static int connect_briefly(struct agent *agent, struct error *err)
{
    const int64_t deadline = clock_steady() + ONCE_PATIENCE;
    for (;;) {
        int connected = agent_connect(agent, err);
        if (connected >= 0 || err->errnum == EACCES || uplink_told_to_stop(&agent->uplink) ||
            clock_steady() + ONCE_RETRY > deadline)
            return connected;
        struct error ignored;
        uplink_idle(&agent->uplink, -1, clock_steady() + ONCE_RETRY, &ignored);
    }
}

/* A master that was there when the run began may have been restarted since. */
static int deliver_all(struct agent *agent, struct error *err)
{
    if (uplink_is_open(&agent->uplink) && agent_deliver(agent, SIZE_MAX, err) >= 0)
        return 0;
    if (uplink_is_open(&agent->uplink) || connect_briefly(agent, err) != 0)
        return -1;
    return agent_deliver(agent, SIZE_MAX, err);
}

static bool announce_pause(const struct agent *agent)
{
    AUTO_ARENA struct arena *arena = arena_new();
    int64_t end;
    const struct value *pause = pauses_find(arena, agent->state_dir, &end);
    if (pause)
        log_warning("not running, %s", pause_sentence(arena, pause));
    return pause != NULL;
}

int agent_run_once(struct agent *agent, struct error *err)
{
    int connected = connect_briefly(agent, err);
    bool answered = connected == 0;
    if (connected == CONNECT_REFUSED || !agent->enrolment.joined)
        return -1;
    if (!answered)
        log_warning("%s", err->message);
    agent->last_status = STATUS_ERROR; /* until a report says otherwise */
    int started = agent_start_run(agent, NULL, err);
    if (started < 0)
        return -1;
    if (started == 0 && !announce_pause(agent))
        return error_set(err, "no catalog: the master did not answer, and none is cached");
    wait_for_runner(agent);
    if (agent_finish_run(agent, err) < 0)
        return -1;
    if (answered && deliver_all(agent, err) < 0)
        log_warning("reports stay in the spool: %s", err->message);
    if (started == 0)
        return EXIT_PAUSED;
    if (agent->last_status == STATUS_ERROR)
        return error_set(err, "no catalog was enforced in full");
    return agent->last_status == STATUS_FAILED ? EXIT_STATE_FAILED : 0;
}

/* When each thing is next due. */
struct schedule {
    int64_t run, deliver;
    bool awaiting_catalog; /* a run is owed as soon as the master answers */
};

static int keep_alive(struct agent *agent, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    const struct value *heard;
    agent->probed = false;
    if (uplink_say_alive(&agent->uplink, arena, &heard, err) < 0)
        return -1;
    const bool busy = agent->runner.pid || agent->exec || agent->job_count > 0;
    return map_bool(heard, "renew") && !busy ? agent_renew_connection(agent, err) : 0;
}

static int keep_connected(struct agent *agent, struct schedule *schedule, struct error *err)
{
    struct uplink *uplink = &agent->uplink;
    agent->probed |= host_pause_stamp(agent->state_dir) != agent->told_pause;
    if (uplink_is_open(uplink) && (agent->probed || clock_steady() >= uplink->last_heard + KEEP_ALIVE)) {
        const int alive = keep_alive(agent, err);
        if (alive == CONNECT_REFUSED)
            return -1;
        if (alive < 0)
            connector_complain(&agent->connector, err);
    }
    if (uplink_is_open(uplink) || !connector_is_due(&agent->connector))
        return 0;
    int connected = agent_connect(agent, err);
    if (connected == CONNECT_REFUSED)
        return -1;
    connector_note(&agent->connector, connected < 0 ? err : NULL);
    if (connected == 0)
        *schedule = (struct schedule){ .run = schedule->awaiting_catalog ? 0 : schedule->run };
    return 0;
}

/* Within a tenth of the interval either way, so that hosts that booted together drift apart. */
static int64_t next_run(const struct agent *agent)
{
    int64_t interval = agent->interval ? agent->interval : agent->catalog_interval;
    if (agent->interval == NEVER)
        return NEVER;
    if (interval <= 0 || interval == NEVER)
        interval = DEFAULT_INTERVAL;
    if (agent->share_misses > 0) /* it may be mounted in a moment, or its pause lifted */
        interval = MIN(interval, SECONDS(1) << MIN(agent->share_misses, 24));
    return clock_steady() + interval - interval / 10 + random_below(interval / 5);
}

/* A run that falls due in a pause is made when the pause ends. Without a master, only a share can say that it has. */
static int64_t timer_due(const struct agent *agent, const struct schedule *schedule)
{
    AUTO_ARENA struct arena *arena = arena_new();
    int64_t end;
    if (!pauses_find(arena, agent->state_dir, &end) || (agent->porter.share && !uplink_is_open(&agent->uplink)))
        return schedule->run;
    return end == NEVER ? NEVER : MAX(schedule->run, clock_steady() + end - clock_wall() + 1);
}

/* The first command, or the first run, that could start now; else NULL. */
static const struct job *startable(const struct agent *agent, bool exec)
{
    bool busy = exec ? agent->exec != NULL : agent->runner.pid != 0;
    for (size_t i = 0; i < agent->job_count && !busy && uplink_is_open(&agent->uplink); i++)
        if (agent->jobs[i].exec == exec)
            return &agent->jobs[i];
    return NULL;
}

static bool dequeue(struct agent *agent, bool exec, struct job *out)
{
    const struct job *job = startable(agent, exec);
    if (!job)
        return false;
    size_t place = (size_t)(job - agent->jobs);
    *out = *job;
    memmove(agent->jobs + place, job + 1, (--agent->job_count - place) * sizeof(*job));
    return true;
}

static void start_due_run(struct agent *agent, struct schedule *schedule)
{
    struct error err;
    struct job job = { 0 };
    bool for_job = dequeue(agent, false, &job);
    if (!for_job && clock_steady() < timer_due(agent, schedule))
        return;
    int started = agent_start_run(agent, for_job ? &job : NULL, &err);
    if (started < 0 || (!agent->runner.pid && agent_finish_run(agent, &err) < 0))
        log_error(&err);
    if (!for_job)
        schedule->awaiting_catalog = started == 0;
    if (!for_job || (started > 0 && !job.test && !job.partial))
        schedule->run = next_run(agent);
    schedule->deliver = 0;
}

static void tend_commands(struct agent *agent, struct schedule *schedule)
{
    struct error err;
    struct job job;
    if (poll(&(struct pollfd){ exec_fd(agent->exec), POLLIN }, 1, 0) > 0) {
        if (exec_finish(&agent->exec, agent->spool, &err) < 0)
            log_error(&err);
        schedule->deliver = 0;
    }
    if (dequeue(agent, true, &job) && agent_start_exec(agent, &job, &err) < 0)
        log_error(&err);
}

static void tend_runs(struct agent *agent, struct schedule *schedule)
{
    struct error err;
    if (agent->runner.pid && runner_has_ended(&agent->runner)) {
        if (agent_finish_run(agent, &err) < 0)
            log_error(&err);
        schedule->deliver = 0;
    }
    if (uplink_is_open(&agent->uplink) && clock_steady() >= schedule->deliver) {
        int left = agent_deliver(agent, REPORTS_PER_TURN, &err);
        if (left < 0)
            connector_complain(&agent->connector, &err);
        schedule->deliver = left > 0 ? 0 : left < 0 ? clock_steady() + DELIVERY_RETRY : NEVER;
    }
    if (!agent->runner.pid)
        start_due_run(agent, schedule);
}

static int64_t next_wake(const struct agent *agent, const struct schedule *schedule)
{
    if (startable(agent, true) || startable(agent, false))
        return 0;
    int64_t run = agent->runner.pid ? NEVER : timer_due(agent, schedule);
    if (!uplink_is_open(&agent->uplink))
        return MIN(run, agent->connector.next_attempt);
    return agent->probed ? 0 : MIN(run, MIN(schedule->deliver, agent->uplink.last_heard + KEEP_ALIVE));
}

/* changes is readable when a file in the state directory has come or gone, which may be the host's pause. */
static int idle(struct agent *agent, int changes, int64_t deadline, struct error *err)
{
    AUTO_CLOSE int any = epoll_create1(EPOLL_CLOEXEC);
    const int fds[] = { runner_fd(agent), exec_fd(agent->exec), changes };
    for (size_t i = 0; i < COUNT(fds); i++)
        if (fds[i] >= 0 && epoll_ctl(any, EPOLL_CTL_ADD, fds[i], &(struct epoll_event){ EPOLLIN }) < 0)
            deadline = MIN(deadline, clock_steady() + SECONDS(1));
    int status = uplink_idle(&agent->uplink, any, deadline, err);
    drain(changes);
    return status;
}

static int serve(struct agent *agent, struct error *err)
{
    /* Where the kernel has no watch to spare, a pause holds all the same, and the master hears within a minute. */
    AUTO_CLOSE int changes = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
    inotify_add_watch(changes, agent->state_path, IN_MOVED_TO | IN_DELETE);
    struct schedule schedule = { .run = agent->interval == NEVER ? NEVER : 0 };
    announce_pause(agent);
    supervisor_ready();
    while (!uplink_told_to_stop(&agent->uplink)) {
        if (keep_connected(agent, &schedule, err) < 0)
            return -1;
        if (agent->enrolment.joined) {
            tend_commands(agent, &schedule);
            tend_runs(agent, &schedule);
        }
        const int64_t wake = agent->enrolment.joined ? next_wake(agent, &schedule) : agent->connector.next_attempt;
        if (!agent->runner.pid && !agent->rested && wake > clock_steady() + LONG_REST) {
            memory_shed();
            agent->rested = true;
        }
        if (idle(agent, changes, wake, err) < 0)
            connector_complain(&agent->connector, err);
    }
    return 0;
}

int agent_serve(struct agent *agent, struct error *err)
{
    int status = serve(agent, err);
    bool was_busy = agent->runner.pid || agent->exec;
    struct error other;
    wind_down(agent);
    if (agent_finish_run(agent, &other) < 0 || exec_finish(&agent->exec, agent->spool, &other) < 0) {
        *err = other;
        return -1;
    }
    if (was_busy && uplink_is_open(&agent->uplink) && agent_deliver(agent, REPORTS_PER_TURN, &other) < 0)
        log_warning("reports stay in the spool: %s", other.message);
    return status;
}
