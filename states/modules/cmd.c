/* cmd.run and cmd.wait */
#include "states/host/commands.h"
#include "states/host/packages.h"
#include "states/host/place.h"
#include "states/module.h"

struct args {
    const char *command, *log_level;
    struct shell shell;
    const struct value *success_codes;
    bool background, hide_output, ignore_timeout;
};

#define FIELD(name) offsetof(struct args, name)
static const struct arg_spec table[] = {
    { "name", ARG_COMMAND, FIELD(command), "The command.", ARG_REQUIRED },
    { "cwd", ARG_PATH, FIELD(shell.directory), "Where it runs. By default in its user's home, else in /." },
    { "runas", ARG_FIELD, FIELD(shell.user), "The user that it runs as, with only that user's groups." },
    { "shell", ARG_PATH, FIELD(shell.program), "The shell. By default /bin/sh." },
    { "env", ARG_PAIRS, FIELD(shell.environment), "Variables besides PATH, LANG, HOME, USER and LOGNAME." },
    { "prepend_path", ARG_TEXT, FIELD(shell.path_prefix), "Directories to put first in PATH." },
    { "umask", ARG_MODE, FIELD(shell.umask), "Its umask. By default 022." },
    { "stdin", ARG_TEXT, FIELD(shell.input), "Its standard input. Empty by default." },
    { "timeout", ARG_SECONDS, FIELD(shell.timeout), "When it is killed with its children. By default after an hour." },
    { "ignore_timeout", ARG_FLAG, FIELD(ignore_timeout), "Being killed so is no failure." },
    { "success_retcodes", ARG_TEXT, FIELD(success_codes), "Exit statuses that count as success, besides 0.", ARG_LIST },
    { "bg", ARG_FLAG, FIELD(background), "Start it and do not wait. It has no input, output or deadline." },
    { "hide_output", ARG_FLAG, FIELD(hide_output), "Leave what it prints out of the result." },
    { "output_loglevel", ARG_TEXT, FIELD(log_level), "quiet does the same. At any other level the result has it.",
      .choices = "quiet, all, garbage, trace, debug, profile, info, warning, error, critical" },
    { "stateful", ARG_REFUSED, 0, "use onlyif, unless or creates to say when there is nothing to do" },
    { "use_vt", ARG_REFUSED, 0, "commands get no terminal" },
    { 0 },
};

static int validate(struct arena *arena, const void *bound, struct error *err)
{
    (void)arena;
    const struct args *args = bound;
    FOR_EACH_ENTRY(name, text, args->shell.environment)
        if (!*value_text(name) || strchr(value_text(name), '=') || !value_text(text))
            return error_set(err, "each entry of 'env' must be NAME: VALUE");
    FOR_EACH_ITEM(code, args->success_codes)
        if (value_text(code)[strspn(value_text(code), "0123456789")] != '\0')
            return error_set(err, "'success_retcodes' must be a list of exit statuses");
    if (args->shell.timeout.set && args->shell.timeout.value == 0)
        return error_set(err, "'timeout' must be more than 0");
    if (args->background && (args->shell.timeout.set || args->shell.input))
        return error_set(err, "'bg' excludes 'timeout' and 'stdin'");
    return 0;
}

/* What cannot be looked at from here is left to the command, whose user may be able to enter it. */
static bool is_missing(struct arena *arena, const struct host *host, const char *path)
{
    struct place *place;
    struct error ignored;
    return place_find(arena, host, path, FOLLOW, &place, &ignored) == 0 && !place_exists(place);
}

static int check_run(const struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    if (shell_check(plan->arena, host, &args->shell, err) < 0)
        return -1;
    if (args->shell.directory && is_missing(plan->arena, host, args->shell.directory))
        return error_missing(err, "the directory %s does not exist", args->shell.directory);
    plan->verdict = VERDICT_CHANGE;
    plan->comment = "the command would run";
    return 0;
}

static int check_wait(const struct host *host, const void *args, struct plan *plan, struct error *err)
{
    return plan->triggered ? check_run(host, args, plan, err) : plan_conclude(plan, "nothing that it watches changed");
}

static void note_output(struct plan *plan, const char *stream, struct bytes text)
{
    while (text.length > 0 && text.data[text.length - 1] == '\n')
        text.length--;
    if (text.length > 0)
        plan_change_text(plan, stream, text);
}

static int apply(struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    const char *command = args->command;
    if (args->background)
        command = arena_printf(plan->arena, "%s >/dev/null 2>&1 &", shell_add_word(plan->arena, "\"$0\" -c", command));
    struct process_result result;
    if (shell_run(plan->arena, host, &args->shell, command, &result, err) < 0)
        return -1;
    packages_forget(host);
    map_set_int(plan->changes, "retcode", result.status);
    if (!args->hide_output && !(args->log_level && streq(args->log_level, "quiet"))) {
        note_output(plan, "stdout", result.out);
        note_output(plan, "stderr", result.err);
    }
    plan->comment = result.truncated ? "only the end of the output is kept" : NULL;
    bool accepted =
        result.status == 0 || arg_lists(args->success_codes, arena_printf(plan->arena, "%d", result.status));
    if (result.timed_out ? args->ignore_timeout : accepted)
        return 0;
    return command_failure("the command", &(struct process_result){ result.status, result.timed_out }, err);
}

static const struct shell *shell_of(const void *args)
{
    return &((const struct args *)args)->shell;
}

const struct state_type state_cmd_run = {
    .function = "cmd.run",
    .summary = "Runs a shell command, every time, unless a guard or onchanges holds it back.",
    .args = table,
    .args_size = sizeof(struct args),
    .reacts = true,
    .action = true,
    .validate = validate,
    .check = check_run,
    .apply = apply,
    .shell = shell_of,
};

const struct state_type state_cmd_wait = {
    .function = "cmd.wait",
    .summary = "Runs a shell command when a state that it watches, or listens to, has changed.",
    .args = table,
    .args_size = sizeof(struct args),
    .reacts = true,
    .action = true,
    .validate = validate,
    .check = check_wait,
    .apply = apply,
    .shell = shell_of,
};
