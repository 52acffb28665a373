#include "master/cli/launch.h"

#include "master/cli/follow_job.h"
#include "master/cli/job_view.h"

#include <stdio.h>

#define AT(field) offsetof(struct launch_settings, field)
const struct option_spec launch_option_specs[] = {
    { "batch", OPTION_TEXT, AT(batch), "N|N%", "Work on this many nodes at a time. Default: all." },
    { "max-fail", OPTION_COUNT, AT(max_fail), "N", "Start no more nodes after the Nth that failed or fell silent." },
    { "timeout", OPTION_DURATION, AT(timeout), "5m", "How long each node has, from its turn. Default: 5m; ping: 5s." },
    { "async", OPTION_FLAG, AT(async), NULL, "Print the job's id, and do not wait." },
    REMOTE_OPTIONS,
    { 0 },
};

static int set_batch(struct value *body, const char *text, struct error *err)
{
    size_t digits = strspn(text, "0123456789");
    int64_t size = strtoll(text, NULL, 10);
    bool percent = streq(text + digits, "%");
    if (digits == 0 || (text[digits] && !percent) || size < 1 || (percent && size > 100))
        return error_set(err, "--batch takes a number of nodes such as 10, or a share from 1%% to 100%%, not '%s'",
                         text);
    map_set_int(body, percent ? "batch_percent" : "batch", size);
    return 0;
}

int launch_job(const struct invocation *call, struct value *body, struct error *err)
{
    const struct launch_settings *settings = call->settings;
    if (settings->batch && set_batch(body, settings->batch, err) < 0)
        return -1;
    if (settings->max_fail)
        map_set_int(body, "max_fail", settings->max_fail);
    if (settings->timeout)
        map_set_int(body, "timeout", settings->timeout);
    if (!settings->async)
        return follow_job(call, MSG_JOB_START, body, err);

    struct job_view view;
    map_set_bool(body, "async", true);
    if (job_fetch(call, MSG_JOB_START, body, &view, err) < 0)
        return -1;
    if (call->json)
        job_print_json(call->arena, &view);
    else
        puts(map_text(view.header, "job"));
    return EXIT_OK;
}
