/* reeve job */
#include "common/hostrange.h"
#include "master/cli/follow_job.h"
#include "master/cli/job_view.h"
#include "master/cli/launch.h"
#include "master/cli/show_job.h"
#include "master/cli/table.h"
#include "master/cli/terminal.h"

#include <inttypes.h>
#include <stdio.h>

enum { DEFAULT_LIMIT = 20, SHOWN_BYTES = 60 };

/* What the job was asked to do, as it would be typed. */
static const char *job_words(struct arena *arena, const struct value *job)
{
    AUTO_BUF struct buf words = { 0 };
    const char *target = map_text(job, "target");
    buf_printf(&words, "%s %.*s%s", map_text(job, "kind"), SHOWN_BYTES, target,
               strlen(target) > SHOWN_BYTES ? "..." : "");
    buf_add_text(&words, map_bool(job, "test") ? " --test" : "");
    FOR_EACH_ITEM(class, map_get(job, "classes"))
        buf_printf(&words, " --class %s", value_text(class));
    if (map_get(job, "batch"))
        buf_printf(&words, " --batch %" PRId64, map_int(job, "batch", 0));
    if (map_get(job, "max_fail"))
        buf_printf(&words, " --max-fail %" PRId64, map_int(job, "max_fail", 0));
    buf_add_text(&words, map_get(job, "command") ? " --" : "");
    FOR_EACH_ITEM(word, map_get(job, "command"))
        buf_printf(&words, strchr(value_text(word), ' ') ? " '%s'" : " %s", value_text(word));
    return arena_strdup(arena, words.data);
}

struct list_settings {
    struct table_settings table;
    int64_t limit;
    bool open;
};

static int list(const struct invocation *call, struct error *err)
{
    static const char *const columns[] = { "job",       "started", "operator", "succeeded", "failed",
                                           "no_result", "pending", "what",     NULL };
    const struct list_settings *settings = call->settings;
    struct value *body = value_map(call->arena);
    struct answer answer;
    map_set_int(body, "limit", settings->limit ? settings->limit : DEFAULT_LIMIT);
    map_set_bool(body, "open", settings->open);
    if (remote_call(call, MSG_JOB_LIST, body, &answer, err) < 0)
        return -1;
    if (!call->json)
        FOR_EACH_ITEM(job, answer.items)
            map_set_text(job, "what", job_words(call->arena, job));
    return print_table(call, answer.items, columns, settings->open ? "no job is open" : "there are no jobs", err);
}

static const struct option_spec list_options[] = {
    { "open", OPTION_FLAG, offsetof(struct list_settings, open), NULL, "Only those that still wait for a node." },
    { "limit", OPTION_COUNT, offsetof(struct list_settings, limit), "N", "How many of the latest. Default: 20." },
    TABLE_OPTIONS,
    { 0 },
};

const struct command command_job_list = {
    .name = "job list",
    .summary = "List the latest jobs.",
    .options = list_options,
    .settings_size = sizeof(struct list_settings),
    .run = list,
};

#define ABOUT_ONE_JOB .operands = "JOB", .min_operands = 1, .max_operands = 1

static int show(const struct invocation *call, struct error *err)
{
    struct job_view view;
    if (job_fetch(call, MSG_JOB_SHOW, job_request(call), &view, err) < 0)
        return -1;
    const struct value *job = view.header, *outcomes = job_outcomes(call->arena, &view);
    if (call->json) {
        job_print_json(call->arena, &view);
    } else {
        AUTO_BUF struct buf heading = { 0 };
        terminal_printf(&heading, COLOUR_BOLD, "%s", job_words(call->arena, job));
        buf_add_char(&heading, '\n');
        terminal_printf(&heading, COLOUR_NONE, "started %.19sZ by %s; ", map_text(job, "started"),
                        map_text(job, "operator"));
        add_tally(&heading, outcomes, map_bool(job, "test"));
        printf("%s\n\n", heading.data);
        show_outcomes(outcomes, map_bool(job, "test"));
    }
    return exit_status_of(outcomes);
}

const struct command command_job_show = {
    .name = "job show",
    ABOUT_ONE_JOB,
    .summary = "Show what has become of a job so far, and exit as it would.",
    ONLY_REMOTE_OPTIONS,
    .run = show,
};

static int follow(const struct invocation *call, struct error *err)
{
    struct value *body = job_request(call);
    map_set_bool(body, "follow", true);
    return follow_job(call, MSG_JOB_SHOW, body, err);
}

const struct command command_job_follow = {
    .name = "job follow",
    ABOUT_ONE_JOB,
    .summary = "Watch a job to its end.",
    ONLY_REMOTE_OPTIONS,
    .run = follow,
};

static int cancel(const struct invocation *call, struct error *err)
{
    struct job_view view;
    if (job_fetch(call, MSG_JOB_CANCEL, job_request(call), &view, err) < 0)
        return -1;
    if (call->json)
        job_print_json(call->arena, &view);
    else
        show_statuses(job_outcomes(call->arena, &view));
    return EXIT_OK;
}

const struct command command_job_cancel = {
    .name = "job cancel",
    ABOUT_ONE_JOB,
    .summary = "Start no more of a job's nodes. Those that have begun go on.",
    ONLY_REMOTE_OPTIONS,
    .run = cancel,
};

struct retry_settings {
    struct launch_settings launch;
    bool no_result;
};

/* Never a node that may still be at work on the job. */
static bool wants_retry(const char *name, bool no_result)
{
    enum status status;
    if (!status_parse(name, &status) || status == STATUS_RUNNING)
        return false;
    return is_result(name) ? status == STATUS_FAILED || status == STATUS_ERROR : no_result;
}

static int retry(const struct invocation *call, struct error *err)
{
    static const char *const inherited[] = { "kind", "test", "classes", "command", "timeout", "batch", "max_fail" };
    const struct retry_settings *settings = call->settings;
    struct value *request = job_request(call), *names = value_list(call->arena), *body = value_map(call->arena);
    struct job_view view;
    map_set_bool(request, "brief", true);
    if (job_fetch(call, MSG_JOB_SHOW, request, &view, err) < 0)
        return -1;
    FOR_EACH_ENTRY(name, outcome, view.outcomes)
        if (wants_retry(map_text(outcome, "status"), settings->no_result))
            list_add(names, name);
    if (value_count(names) == 0)
        return error_set(err, "no node of job %s failed%s", map_text(view.header, "job"),
                         settings->no_result ? " or was left out" : "; --no-result also takes those that never began");
    AUTO_BUF struct buf target = { 0 };
    hostrange_fold(names, &target);
    map_set_text(body, "target", target.data);
    for (size_t i = 0; i < COUNT(inherited); i++)
        if (map_get(view.header, inherited[i]))
            map_set(body, inherited[i], map_get(view.header, inherited[i]));
    map_set(body, "retry_of", map_get(view.header, "job"));
    return launch_job(call, body, err);
}

static const struct option_spec retry_options[] = {
    { "no-result", OPTION_FLAG, offsetof(struct retry_settings, no_result), NULL,
      "Also the nodes that were offline, paused or cancelled, or timed out." },
    LAUNCH_OPTIONS,
    { 0 },
};

const struct command command_job_retry = {
    .name = "job retry",
    ABOUT_ONE_JOB,
    .summary = "Start a job again on the nodes that failed.",
    .details = "The new job has the old one's batch, budget and timeout, unless you give others.",
    .options = retry_options,
    .settings_size = sizeof(struct retry_settings),
    .run = retry,
};
