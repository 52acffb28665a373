/* reeve run, reeve ping and reeve exec */
#include "common/clock.h"
#include "master/cli/launch.h"

struct run_settings {
    struct launch_settings launch;
    struct value *classes;
    bool test;
};

static struct value *job_body(const struct invocation *call, const char *kind, int64_t default_timeout)
{
    struct value *body = targeted_body(call);
    map_set_text(body, "kind", kind);
    map_set_int(body, "timeout", default_timeout);
    return body;
}

static int run(const struct invocation *call, struct error *err)
{
    const struct run_settings *settings = call->settings;
    struct value *body = job_body(call, "run", MINUTES(5));
    map_set_bool(body, "test", settings->test);
    if (settings->classes)
        map_set(body, "classes", settings->classes);
    return launch_job(call, body, err);
}

static const struct option_spec run_options[] = {
    { "test", OPTION_FLAG, offsetof(struct run_settings, test), NULL, "Change nothing, and show what would change." },
    { "class", OPTION_TEXTS, offsetof(struct run_settings, classes), "CLASS",
      "Enforce only this class, this once. May be repeated." },
    LAUNCH_OPTIONS,
    { 0 },
};

const struct command command_run = {
    .name = "run",
    .operands = "TARGET",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Make nodes pull and enforce their catalogs now, and show what they did.",
    .details = TARGET_HELP,
    .options = run_options,
    .settings_size = sizeof(struct run_settings),
    .run = run,
};

static int ping(const struct invocation *call, struct error *err)
{
    return launch_job(call, job_body(call, "ping", SECONDS(5)), err);
}

const struct command command_ping = {
    .name = "ping",
    .operands = "TARGET",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Check that nodes answer.",
    .details = TARGET_HELP,
    .options = launch_option_specs,
    .settings_size = sizeof(struct launch_settings),
    .run = ping,
};

static int exec(const struct invocation *call, struct error *err)
{
    struct value *body = job_body(call, "exec", MINUTES(5)), *command = value_copy(call->arena, call->operands);
    value_remove_at(command, 0);
    map_set(body, "command", command);
    return launch_job(call, body, err);
}

const struct command command_exec = {
    .name = "exec",
    .operands = "TARGET -- COMMAND...",
    .min_operands = 2,
    .max_operands = SIZE_MAX,
    .summary = "Run a command on nodes, and show what it printed.",
    .details = "No shell reads the words. For pipes and variables, write: -- sh -c 'COMMAND'\n" TARGET_HELP,
    .options = launch_option_specs,
    .settings_size = sizeof(struct launch_settings),
    .run = exec,
};
