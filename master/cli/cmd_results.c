/* reeve results */
#include "common/clock.h"
#include "common/log.h"
#include "master/cli/remote.h"
#include "master/cli/show_run.h"

#include <stdio.h>

struct settings {
    struct remote_settings remote;
    bool failed, changed, last;
    int64_t since;
    const char *state;
};

static const struct option_spec options[] = {
    { "failed", OPTION_FLAG, offsetof(struct settings, failed), NULL, "Only what failed or was skipped." },
    { "changed", OPTION_FLAG, offsetof(struct settings, changed), NULL, "Only what changed." },
    { "state", OPTION_TEXT, offsetof(struct settings, state), "GLOB", "Only states whose id or name matches." },
    { "since", OPTION_DURATION, offsetof(struct settings, since), "1h", "How far to look back. Default: 24h." },
    { "last", OPTION_FLAG, offsetof(struct settings, last), NULL, "Only each node's last run, however old." },
    REMOTE_OPTIONS,
    { 0 },
};

static bool is_quiet(const struct value *run)
{
    return value_count(map_get(run, "states")) == 0 && value_count(map_get(run, "unmanaged")) == 0 &&
           !map_text(run, "error") && !map_bool(run, "cached") && map_int(run, "lost", 0) == 0;
}

static void show_runs(struct arena *arena, const struct value *runs)
{
    size_t quiet = 0;
    FOR_EACH_ITEM(run, runs) {
        bool test = map_bool(run, "test");
        if (is_quiet(run)) {
            quiet++;
            continue;
        }
        show_run(arena_printf(arena, "%s, %s at %.19s UTC", map_text(run, "node"), test ? "dry run" : "run",
                              map_text(run, "started")),
                 run, test);
        putchar('\n');
    }
    if (value_count(runs) == 0)
        log_info("no run matches");
    else
        printf("%zu run%s, %zu with nothing to change\n", value_count(runs), value_count(runs) == 1 ? "" : "s", quiet);
}

static int results(const struct invocation *call, struct error *err)
{
    const struct settings *settings = call->settings;
    struct value *body = targeted_body(call);
    map_set_bool(body, "failed", settings->failed);
    map_set_bool(body, "changed", settings->changed);
    map_set_bool(body, "last", settings->last);
    map_set_bool(body, "quiet", true);
    map_set_text(body, "state", settings->state);
    map_set_int(body, "since", settings->since || settings->last ? settings->since : HOURS(24));
    struct answer answer;
    if (remote_call(call, MSG_RESULTS, body, NULL, &answer, err) < 0)
        return -1;
    if (call->json)
        print_json(answer.items);
    else
        show_runs(call->arena, answer.items);
    return EXIT_OK;
}

const struct command command_results = {
    .name = "results",
    .operands = "[TARGET]",
    .max_operands = 1,
    .summary = "Show what stored runs changed and what failed, oldest first.",
    .options = options,
    .settings_size = sizeof(struct settings),
    .run = results,
};
