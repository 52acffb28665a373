/* runner_child.c - the runner's own side. */
#include "agent/agent.h"
#include "agent/cache.h"
#include "agent/causes.h"
#include "agent/inventory.h"
#include "agent/runner.h"
#include "agent/spool.h"
#include "agent/stamps.h"
#include "common/clock.h"
#include "common/fileio.h"
#include "common/log.h"
#include "common/msgpack.h"
#include "proto/message.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#define STAMPS_LIMIT MIB(64)

struct errand {
    struct arena *arena;
    const struct value *orders;
    int state_dir;
    int64_t start;
    struct catalog catalog;
    struct report report;
};

static int write_report(struct errand *errand, struct error *err)
{
    errand->report.duration_ms = clock_steady() - errand->start;
    AUTO_CLOSE int spool = spool_open(errand->state_dir, err);
    return spool < 0 ? -1 : spool_write_draft(spool, &errand->report, err);
}

static bool all_are(const struct outcome *outcome, unsigned statuses)
{
    for (size_t i = 0; i < outcome->count; i++)
        if (!(statuses & 1U << outcome->results[i].status))
            return false;
    return true;
}

/* Whether the causes and the inventory are just those of this catalog, so that a quiet run has nothing to add. */
static bool is_settled(const struct errand *errand)
{
    AUTO_BUF struct buf catalog = { 0 };
    struct error ignored;
    return file_read(errand->state_dir, SETTLED_FILE, KIB(1), &catalog, &ignored) == 0 &&
           streq(buf_text(&catalog), errand->report.catalog.text);
}

static int remember(struct errand *errand, const struct outcome *outcome, struct bytes inventory,
                    const struct causes *causes, struct error *err)
{
    const struct report *report = &errand->report;
    if (unlinkat(errand->state_dir, SETTLED_FILE, 0) < 0 && errno != ENOENT)
        return error_errno(err, errno, "removing " SETTLED_FILE);
    if (inventory_keep(errand->state_dir, inventory, err) < 0 || causes_keep(causes, errand->state_dir, err) < 0)
        return -1;
    if (report->partial || !causes || value_count(report->unmanaged) >= UNMANAGED_LIMIT ||
        !all_are(outcome, 1U << STATUS_OK | 1U << STATUS_CHANGED))
        return 0;
    return file_replace(errand->state_dir, SETTLED_FILE, bytes_of(report->catalog.text), err);
}

static int report_and_remember(struct errand *errand, const struct outcome *outcome, struct error *err)
{
    struct report *report = &errand->report;
    struct result *results = NEW_ARRAY(errand->arena, struct result, outcome->count);
    for (size_t i = 0; i < outcome->count; i++)
        results[i] = outcome->results[i];
    const struct causes *causes =
        causes_assign(errand->arena, errand->state_dir, &errand->catalog, report->partial, results, outcome->count);
    for (size_t i = 0; i < outcome->count; i++)
        report_add(errand->arena, report, &results[i]);
    struct bytes inventory =
        report->partial ? bytes_of("") : inventory_compare(errand->arena, errand->state_dir, &errand->catalog, report);
    if (write_report(errand, err) < 0)
        return -1;
    return report->test ? 0 : remember(errand, outcome, inventory, causes, err);
}

static int report_outcome(struct errand *errand, const struct outcome *outcome, struct error *err)
{
    struct report *report = &errand->report;
    if (outcome->warning)
        log_warning("%s", outcome->warning);
    report->error = NULL;
    report->chaos_seed = errand->catalog.chaos_seed;
    if (!report->interval && !report->partial)
        report->interval = errand->catalog.interval ? errand->catalog.interval : DEFAULT_INTERVAL;

    if (!is_settled(errand) || !all_are(outcome, 1U << STATUS_OK))
        return report_and_remember(errand, outcome, err);
    for (size_t i = 0; i < outcome->count; i++)
        report_add(errand->arena, report, &outcome->results[i]);
    return write_report(errand, err);
}

/* The process may be unable to exit, so it lets go of what the agent waits for. */
static int report_stuck(void *context, const struct outcome *outcome)
{
    struct errand *errand = context;
    struct error err;
    int status = report_outcome(errand, outcome, &err);
    if (status < 0)
        log_error(&err);
    close(errand->state_dir);
    close((int)map_int(errand->orders, "done", -1));
    return status < 0;
}

static void say_waiting(void)
{
    log_info("waiting for another run to end");
}

static int enforce(struct errand *errand, const struct cache *cache, struct outcome *out, struct error *err)
{
    struct unpacked unpacked;
    if (unpack(errand->arena, map_get(errand->orders, "manifest"), &cache->source, &unpacked, err) < 0)
        return -1;
    if (value_count(unpacked.missing) > 0)
        return error_set(err, "an object of the catalog is missing or was altered");
    errand->catalog = unpacked.catalog;
    AUTO_BUF struct buf known = { 0 };
    struct bytes renewed;
    struct error ignored; /* without stamps, files are read */
    file_read(errand->state_dir, STAMPS_FILE, STAMPS_LIMIT, &known, &ignored);
    struct engine_options options = {
        .stamps = stamps_new(errand->arena, errand->report.catalog.text, buf_bytes(&known)),
        .root = map_text(errand->orders, "root"),
        .test = errand->report.test,
        .validated = is_settled(errand),
        .path_timeout = map_int(errand->orders, "path_timeout", 0),
        .on_wait = say_waiting,
        .on_stuck = report_stuck,
        .context = errand,
    };
    if (engine_run(errand->arena, &errand->catalog, &options, out, err) < 0)
        return -1;
    if (!options.test && !errand->report.partial && stamps_renewed(options.stamps, &renewed))
        file_overwrite(errand->state_dir, STAMPS_FILE, renewed, &ignored);
    return 0;
}

/*
 * Has the kernel kill this process when the agent's end of the pipe closes. PR_SET_PDEATHSIG would not last: it is
 * cleared when a state acts as another user.
 */
static bool die_with_reader(int pipe)
{
    return fcntl(pipe, F_SETOWN, getpid()) == 0 && fcntl(pipe, F_SETSIG, SIGKILL) == 0 &&
           fcntl(pipe, F_SETFL, O_ASYNC) == 0;
}

/* Commands must not inherit the descriptors. SIGTERM and SIGINT stay blocked: the agent decides when a run ends. */
static int take_over(const struct value *orders, struct error *err)
{
    if (!die_with_reader((int)map_int(orders, "done", -1)) || getppid() != map_int(orders, "agent", 0))
        return error_set(err, "the agent that started this run is gone");
    if (fcntl((int)map_int(orders, "state_dir", -1), F_SETFD, FD_CLOEXEC) < 0 ||
        fcntl((int)map_int(orders, "done", -1), F_SETFD, FD_CLOEXEC) < 0)
        return error_errno(err, errno, "taking over the agent's descriptors");
    prctl(PR_SET_NAME, "reeve-agent-run");
    return 0;
}

int runner_main(struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    AUTO_BUF struct buf input = { 0 };
    AUTO_BUF struct buf problem = { 0 };
    struct value *orders;
    struct report draft;
    if (fd_read_all(STDIN_FILENO, NETWORK_FRAME_LIMIT, &input, err) < 0 ||
        msgpack_read(arena, buf_bytes(&input), &orders, err) < 0 || take_over(orders, err) < 0 ||
        report_read(arena, map_bytes(orders, "report"), &draft, err) < 0)
        return -1;
    struct errand errand = { arena, orders, (int)map_int(orders, "state_dir", -1), clock_steady(), .report = draft };
    AUTO(cache_close) struct cache cache = { .objects_dir = -1 };
    struct outcome outcome;
    if (cache_open(errand.state_dir, &cache, err) == 0 && enforce(&errand, &cache, &outcome, err) == 0)
        return report_outcome(&errand, &outcome, err);
    error_format(err, &problem);
    errand.report.error = problem.data;
    return write_report(&errand, err);
}
