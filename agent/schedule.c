/* schedule.c - when the agent connects, runs and reports: once, or for as long as it lives. */
#include "agent/agent.h"

#include "common/clock.h"

#include <errno.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

enum { EXIT_STATE_FAILED = 1, REPORTS_PER_TURN = 32 };

#define ONCE_PATIENCE SECONDS(2)
#define FIRST_BACKOFF 250
#define LONGEST_BACKOFF SECONDS(15)
#define DELIVERY_RETRY SECONDS(30)

/* A wait of any length up to a bound that doubles, so that a fleet does not come back all at once. */
static int64_t backoff(unsigned failures)
{
    return random_below(MIN((int64_t)FIRST_BACKOFF << MIN(failures, 16), LONGEST_BACKOFF));
}

static int runner_fd(const struct agent *agent)
{
    return agent->runner.pid ? agent->runner.done : -1;
}

static void take_signal(const struct agent *agent)
{
    struct signalfd_siginfo info;
    while (read(agent->uplink.stop_fd, &info, sizeof info) > 0)
        continue;
}

/* Takes the signal to stop. A run is let finish, unless the signal comes again. */
static void wind_down(struct agent *agent)
{
    take_signal(agent);
    if (!agent->runner.pid)
        return;
    log_info("stopping when this run has ended; signal again to cut it short");
    struct pollfd fds[] = { { agent->uplink.stop_fd, POLLIN }, { agent->runner.done, POLLIN } };
    if (TEMP_FAILURE_RETRY(poll(fds, COUNT(fds), -1)) > 0 && fds[0].revents)
        kill(agent->runner.pid, SIGKILL);
    take_signal(agent);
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
            clock_steady() + FIRST_BACKOFF > deadline)
            return connected;
        struct error ignored;
        uplink_idle(&agent->uplink, -1, clock_steady() + FIRST_BACKOFF, &ignored);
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

int agent_run_once(struct agent *agent, struct error *err)
{
    bool answered = connect_briefly(agent, err) == 0;
    if (!agent->enrolment.joined)
        return -1;
    if (!answered)
        log_warning("%s", err->message);
    agent->last_status = STATUS_ERROR; /* until a report says otherwise */
    int started = agent_start_run(agent, NULL, err);
    if (started <= 0)
        return started < 0 ? -1 : error_set(err, "no catalog: the master did not answer, and none is cached");
    wait_for_runner(agent);
    if (agent_finish_run(agent, err) < 0)
        return -1;
    if (answered && deliver_all(agent, err) < 0)
        log_warning("reports stay in the spool: %s", err->message);
    if (agent->last_status == STATUS_ERROR)
        return error_set(err, "no catalog was enforced in full");
    return agent->last_status == STATUS_FAILED ? EXIT_STATE_FAILED : 0;
}

/* When each thing is next due. */
struct schedule {
    int64_t connect, run, deliver;
    unsigned failures; /* to connect, in a row */
    bool connected;
    bool awaiting_catalog; /* a run is owed as soon as the master answers */
    char complaint[sizeof((struct error *)0)->message];
};

/* A master that stays away is logged once, not at every attempt. */
static void complain(struct agent *agent, struct schedule *schedule, const struct error *err)
{
    if (!streq(schedule->complaint, err->message) && !uplink_told_to_stop(&agent->uplink))
        log_limited(&agent->warnings, "%s", err->message);
    memcpy(schedule->complaint, err->message, sizeof schedule->complaint);
}

static int keep_connected(struct agent *agent, struct schedule *schedule, struct error *err)
{
    struct uplink *uplink = &agent->uplink;
    if (uplink_is_open(uplink) && (agent->probed || clock_steady() >= uplink->last_heard + KEEP_ALIVE)) {
        AUTO_ARENA struct arena *arena = arena_new();
        const struct value *heard;
        agent->probed = false;
        if (uplink_say_alive(uplink, arena, &heard, err) < 0)
            complain(agent, schedule, err);
    }
    if (uplink_is_open(uplink))
        return 0;
    if (schedule->connected)
        schedule->connect = clock_steady() + backoff(0);
    schedule->connected = false;
    if (clock_steady() < schedule->connect)
        return 0;

    int connected = agent_connect(agent, err);
    if (connected == AGENT_REFUSED)
        return -1;
    if (connected < 0) {
        complain(agent, schedule, err);
        schedule->connect = clock_steady() + backoff(++schedule->failures);
        return 0;
    }
    log_info("connected to %s as %s", agent->enrolment.master.address, agent->enrolment.name);
    *schedule = (struct schedule){ .run = schedule->awaiting_catalog ? 0 : schedule->run, .connected = true };
    return 0;
}

/* Within a tenth of the interval either way, so that hosts that booted together drift apart. */
static int64_t next_run(const struct agent *agent)
{
    int64_t interval = agent->interval ? agent->interval : agent->catalog_interval;
    if (interval == NEVER)
        return NEVER;
    if (interval <= 0)
        interval = DEFAULT_INTERVAL;
    return clock_steady() + interval - interval / 10 + random_below(interval / 5);
}

static struct job next_job(struct agent *agent)
{
    struct job job = agent->jobs[0];
    memmove(agent->jobs, agent->jobs + 1, --agent->job_count * sizeof job);
    return job;
}

static bool job_waits(const struct agent *agent)
{
    return agent->job_count > 0 && uplink_is_open(&agent->uplink);
}

static void start_due_run(struct agent *agent, struct schedule *schedule)
{
    struct error err;
    struct job job = { 0 };
    bool for_job = job_waits(agent);
    if (for_job)
        job = next_job(agent);
    else if (clock_steady() < schedule->run)
        return;
    int started = agent_start_run(agent, for_job ? &job : NULL, &err);
    if (started < 0 || (!agent->runner.pid && agent_finish_run(agent, &err) < 0))
        log_error(&err);
    if (!for_job)
        schedule->awaiting_catalog = started == 0;
    if (!for_job || (started > 0 && !job.test))
        schedule->run = next_run(agent);
    schedule->deliver = 0;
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
            complain(agent, schedule, &err);
        schedule->deliver = left > 0 ? 0 : left < 0 ? clock_steady() + DELIVERY_RETRY : NEVER;
    }
    if (!agent->runner.pid)
        start_due_run(agent, schedule);
}

static int64_t next_wake(const struct agent *agent, const struct schedule *schedule)
{
    int64_t run = agent->runner.pid ? NEVER : job_waits(agent) ? 0 : schedule->run;
    if (!uplink_is_open(&agent->uplink))
        return MIN(run, schedule->connect);
    return agent->probed ? 0 : MIN(run, MIN(schedule->deliver, agent->uplink.last_heard + KEEP_ALIVE));
}

int agent_serve(struct agent *agent, struct error *err)
{
    struct schedule schedule = { .run = agent->interval == NEVER ? NEVER : 0 };
    while (!uplink_told_to_stop(&agent->uplink)) {
        if (keep_connected(agent, &schedule, err) < 0)
            return -1;
        if (agent->enrolment.joined)
            tend_runs(agent, &schedule);
        int64_t wake = agent->enrolment.joined ? next_wake(agent, &schedule) : schedule.connect;
        if (uplink_idle(&agent->uplink, runner_fd(agent), wake, err) < 0)
            complain(agent, &schedule, err);
    }
    bool was_running = agent->runner.pid != 0;
    wind_down(agent);
    if (agent_finish_run(agent, err) < 0)
        return -1;
    if (was_running && uplink_is_open(&agent->uplink) && agent_deliver(agent, REPORTS_PER_TURN, err) < 0)
        log_warning("reports stay in the spool: %s", err->message);
    return 0;
}
