#include "master/cli/follow_job.h"

#include "common/clock.h"
#include "common/hostrange.h"
#include "common/log.h"
#include "master/cli/cut_off.h"
#include "master/cli/job_view.h"
#include "master/cli/reconnect.h"
#include "master/cli/show_job.h"
#include "master/cli/terminal.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/signalfd.h>

/* The master speaks every few seconds while a job is open. */
#define SILENCE_LIMIT SECONDS(75)

struct watch {
    const struct invocation *call;
    struct job_view view;
    struct remote remote;
    struct progress progress;
    struct value *early; /* outcomes that overtook the header, which the master had to read from its database */
    int stop;
};

static void watch_close(struct watch *watch)
{
    progress_clear();
    remote_close(&watch->remote);
    close_fd(&watch->stop);
}

static bool streams(const struct watch *watch)
{
    return !watch->call->json && !outcomes_are_folded();
}

static void show_item(struct watch *watch, const struct value *item)
{
    const char *before = job_view_take(watch->call->arena, &watch->view, item);
    watch->progress.label = map_text(watch->view.header, "kind");
    watch->progress.total = value_count(watch->view.outcomes);
    if (!before)
        return;
    enum status replaced;
    if (status_parse(before, &replaced)) {
        watch->progress.counts[replaced]--;
        watch->progress.done--;
    }
    progress_count(&watch->progress, map_text(item, "status"));
    if (streams(watch)) {
        progress_clear();
        show_outcome(item, map_bool(watch->view.header, "test"));
        fflush(stdout);
    }
}

static void watch_item(struct watch *watch, const struct value *item)
{
    if (!watch->view.header && !map_text(item, "job")) {
        if (map_text(item, "node"))
            list_add(watch->early, item);
        return;
    }
    show_item(watch, item);
    const struct value *early = TAKE(watch->early);
    FOR_EACH_ITEM(outcome, early)
        show_item(watch, outcome);
}

/* Returns REMOTE_DONE, REMOTE_STOPPED, REMOTE_GONE or -1. */
static int listen_to_master(struct watch *watch, struct error *err)
{
    for (int64_t give_up = clock_steady() + SILENCE_LIMIT; clock_steady() < give_up;) {
        const struct value *body = NULL;
        int64_t redraw = progress_draw(&watch->progress);
        int event = remote_next(watch->call->arena, &watch->remote, MIN(redraw, give_up), watch->stop, &body, err);
        if (event == REMOTE_QUIET)
            continue;
        if (event == REMOTE_ITEM)
            watch_item(watch, body);
        else if (event == REMOTE_NOTICE)
            list_add(watch->view.warnings, map_get(body, "text"));
        else
            return event;
        give_up = clock_steady() + SILENCE_LIMIT;
    }
    return error_set(err, "the master does not answer");
}

/* Returns as listen_to_master does. */
static int listen_again(struct watch *watch, struct error *err)
{
    struct value *body = value_map(watch->call->arena);
    map_set(body, "job", map_get(watch->view.header, "job"));
    map_set_bool(body, "follow", true);
    int event = remote_reconnect(watch->call, MSG_JOB_SHOW, body, &watch->remote, watch->stop, err);
    return event == 0 ? listen_to_master(watch, err) : event;
}

static void sum_up(const struct watch *watch, const struct value *outcomes)
{
    bool test = map_bool(watch->view.header, "test");
    if (watch->call->json) {
        job_print_json(watch->call->arena, &watch->view);
    } else if (streams(watch)) {
        FOR_EACH_ITEM(outcome, outcomes)
            if (streq(map_text(outcome, "status"), PENDING))
                show_outcome(outcome, test);
    } else {
        AUTO_BUF struct buf tally = { 0 };
        show_outcomes(outcomes, test);
        add_tally(&tally, outcomes, test);
        terminal_printf(&tally, COLOUR_DIM, " (job %s)", map_text(watch->view.header, "job"));
        printf("\n%s\n", tally.data);
    }
    fflush(stdout);
}

static void say_what_goes_on(const struct watch *watch)
{
    const char *id = map_text(watch->view.header, "job");
    if (!id) {
        log_warning("the job may have started all the same; 'reeve job list' will tell");
        return;
    }
    struct value *names = value_list(watch->call->arena);
    FOR_EACH_ENTRY(name, outcome, watch->view.outcomes)
        if (streq(map_text(outcome, "status"), PENDING))
            list_add(names, name);
    AUTO_BUF struct buf ranges = { 0 };
    hostrange_fold(names, &ranges);
    fprintf(stderr,
            "Job %s goes on%s%.1000s.\n"
            "  To watch it:             reeve job follow %s\n"
            "  To start no more nodes:  reeve job cancel %s\n",
            id, ranges.length ? " for " : "", buf_text(&ranges), id, id);
}

int follow_job(const struct invocation *call, enum message_type type, const struct value *body, struct error *err)
{
    sigset_t stops;
    sigemptyset(&stops);
    sigaddset(&stops, SIGINT);
    sigaddset(&stops, SIGTERM);
    AUTO(watch_close)
    struct watch watch = {
        call, job_view_new(call->arena), { -1 }, .early = value_list(call->arena), .stop = signalfd(-1, &stops, 0)
    };
    if (watch.stop < 0)
        return error_errno(err, errno, "signalfd");
    if (remote_open(call, type, body, &watch.remote, err) < 0)
        return -1;
    sigprocmask(SIG_BLOCK, &stops, NULL);
    int event = listen_to_master(&watch, err);
    while (event == REMOTE_GONE && watch.view.header)
        event = listen_again(&watch, err);
    progress_clear();

    const struct value *outcomes = job_outcomes(call->arena, &watch.view);
    warn_of_relays(call->arena, outcomes, watch.view.warnings);
    if (watch.view.header)
        sum_up(&watch, outcomes);
    if (event != REMOTE_DONE && (event >= 0 || watch.view.header))
        say_what_goes_on(&watch);
    /* A signal that came now ends the process, so that a shell's loop stops too. */
    sigprocmask(SIG_UNBLOCK, &stops, NULL);
    if (event == REMOTE_GONE)
        return error_set(err, "the master went away before it had answered");
    return event < 0 ? -1 : watch.view.header ? (int)exit_status_of(outcomes) : EXIT_NO_RESULT;
}
