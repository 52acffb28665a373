/* cmd.run and cmd.script, and their forms that wait for a watched state. */
#include "states/host/commands.h"
#include "states/host/packages.h"
#include "states/host/place.h"
#include "states/module.h"
#include "states/modules/cmd_script.h"
#include "states/modules/cmd_stateful.h"
#include "states/texts.h"

#include <iconv.h>

struct args {
    const char *name, *log_level, *root, *source, *script_args, *encoding, *template;
    struct shell shell;
    const struct value *success_codes, *success_out, *success_err, *stateful;
    bool background, hide_output, ignore_timeout, strip, raw_input, unused;
};

#define FIELD(name) offsetof(struct args, name)
static const struct arg_spec common_table[] = {
    { "", ARG_GROUP, FIELD(shell), .group = shell_args },
    { "stdin", ARG_TEXT, FIELD(shell.input), "Its standard input, in which \\n is a newline. Empty by default." },
    { "stdin_raw_newlines", ARG_FLAG, FIELD(raw_input), "There, \\n stays as it is." },
    { "group", ARG_FIELD, FIELD(shell.group), "The group that it runs as. By default its user's." },
    { "clean_env", ARG_FLAG, FIELD(shell.bare), "It gets no variables but PATH and those of env." },
    { "timeout", ARG_SECONDS, FIELD(shell.timeout), "When it is killed with its children. By default after an hour." },
    { "ignore_timeout", ARG_FLAG, FIELD(ignore_timeout), "Being killed so is no failure." },
    { "success_retcodes", ARG_TEXT, FIELD(success_codes), "Exit statuses that count as success, besides 0.", ARG_LIST },
    { "success_stdout", ARG_TEXT, FIELD(success_out), "Texts that mean success, if its output has one.", ARG_LIST },
    { "success_stderr", ARG_TEXT, FIELD(success_err), "The same for its standard error.", ARG_LIST },
    { "stateful", ARG_ANY, FIELD(stateful),
      "If true, it has changed something only if it says changed=yes, in a last line of NAME=VALUE words or in a JSON "
      "object. [test_name: TEXT] means the same, and a dry run then runs it with TEXT for name." },
    { "bg", ARG_FLAG, FIELD(background), "Start it and do not wait. Its output is lost, and its timeout still holds." },
    { "hide_output", ARG_FLAG, FIELD(hide_output), "Leave what it prints out of the result." },
    { "output_loglevel", ARG_TEXT, FIELD(log_level), "quiet does the same. At any other level the result has it.",
      .choices = "quiet, all, garbage, trace, debug, profile, info, warning, error, critical" },
    { "use_vt", ARG_FLAG, FIELD(shell.terminal), "It prints to a terminal. The result has that as usual." },
    { "redirect_stderr", ARG_FLAG, FIELD(shell.merge_errors), "Its standard error goes into its output." },
    { "rstrip", ARG_FLAG, FIELD(strip), "If false, white space at the end of its output is kept.", ARG_DEFAULT_ON },
    { "output_encoding", ARG_WORD, FIELD(encoding), "That of its output, as iconv names it. By default UTF-8." },
    { "ignore_retcode", ARG_FLAG, FIELD(unused), "Has no effect: in Salt it only keeps a failure out of the log." },
    { "reset_system_locale", ARG_FLAG, FIELD(unused), "Has no effect: LANG is C.UTF-8 unless env sets it." },
    { "user", ARG_REFUSED, 0, "use runas" },
    { "password", ARG_REFUSED, 0, "it is for Windows; runas needs none" },
    { "encoded_cmd", ARG_REFUSED, 0, "it is for PowerShell" },
    { 0 },
};

static const struct arg_spec command_table[] = {
    { "name", ARG_COMMAND, FIELD(name), "The command.", ARG_REQUIRED },
    { "root", ARG_PATH, FIELD(root), "A directory to chroot into, whose users runas names. Nothing is mounted there." },
    { "template", ARG_TEXT, FIELD(template), "The class is rendered already, so the command must have no Jinja left.",
      .choices = "jinja" },
    { "", ARG_GROUP, .group = common_table },
    { 0 },
};

static const struct arg_spec script_table[] = {
    { "name", ARG_TEXT, FIELD(name), "Its first word stands in for source, and the rest for args.", ARG_REQUIRED },
    { "source", ARG_TEXT, FIELD(source), "The script: a salt://, http, https or ftp URL, or a path on the node." },
    { "args", ARG_TEXT, FIELD(script_args), "Its arguments, as the shell reads them." },
    { "template", ARG_COMPILED, 0, "jinja, to render the script on the master." },
    { "context", ARG_COMPILED, 0, "Variables for the template." },
    { "defaults", ARG_COMPILED, 0, "Variables for the template that context overrides." },
    { "", ARG_GROUP, .group = common_table },
    { 0 },
};

static bool is_stateful(const struct args *args)
{
    return args->stateful && !arg_is_false(args->stateful);
}

static const char *test_name(const struct args *args)
{
    return value_is(args->stateful, VALUE_LIST) ? map_text(value_at(args->stateful, 0), "test_name") : NULL;
}

static int validate(struct arena *arena, const void *bound, struct error *err)
{
    (void)arena;
    const struct args *args = bound;
    FOR_EACH_ITEM(code, args->success_codes)
        if (!is_made_of(value_text(code), DIGITS))
            return error_set(err, "'success_retcodes' must be a list of exit statuses");
    if (args->stateful && args->stateful->type != VALUE_BOOL && !(test_name(args) && value_count(args->stateful) == 1))
        return error_set(err, "'stateful' must be true, false, or a list of one test_name: TEXT");
    if (args->background && is_stateful(args))
        return error_set(err, "'bg' excludes 'stateful'");
    if (args->template && has_jinja(args->name))
        return error_set(err, "nothing is rendered on the node; let the class render the command");
    return shell_validate(&args->shell, err);
}

static bool is_script(const struct plan *plan)
{
    return ends_with(plan->state->function, "script");
}

/* What cannot be looked at from here is left to the command, whose user may be able to enter it. */
static int check_directory(struct arena *arena, const struct host *host, const char *path, struct error *err)
{
    struct place *place;
    if (place_find(arena, host, path, FOLLOW, &place, err) < 0)
        return err->errnum == ETIMEDOUT ? -1 : 0;
    return place_exists(place) ? 0 : error_missing(err, "the directory %s does not exist", path);
}

struct work {
    const struct host *host; /* where it runs */
    struct script script;
    iconv_t decoder; /* NULL for UTF-8 */
};

static void close_decoder(void *decoder)
{
    iconv_close(decoder);
}

static int open_decoder(struct arena *arena, const char *encoding, iconv_t *out, struct error *err)
{
    *out = iconv_open("UTF-8", streq(encoding, "latin-1") ? "latin1" : encoding); /* Python's spelling */
    if ((intptr_t)*out == -1)
        return error_set(err, "this host does not know the encoding %s", encoding);
    arena_defer(arena, close_decoder, *out);
    return 0;
}

/* A byte that is not of the encoding becomes a question mark. */
static struct bytes decode(struct arena *arena, iconv_t decoder, struct bytes text)
{
    enum { MOST_GROWTH = 12 }; /* some encodings have a byte for several characters */
    size_t room = MOST_GROWTH * text.length;
    char *start = arena_alloc(arena, room + 1, 1), *out = start, *in = (char *)text.data;
    while (iconv(decoder, &in, &text.length, &out, &room) == (size_t)-1 && text.length > 0 && room > 0) {
        *out++ = '?';
        in++, text.length--, room--;
    }
    return (struct bytes){ start, (size_t)(out - start) };
}

static int check_run(const struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    if ((args->root && shell_enter_root(plan->arena, &host, args->root, err) < 0) ||
        shell_check(plan->arena, host, &args->shell, err) < 0 ||
        (args->shell.directory && check_directory(plan->arena, host, args->shell.directory, err) < 0))
        return -1;
    struct work *work = plan->work = NEW(plan->arena, struct work);
    work->host = host;
    if ((is_script(plan) && script_find(plan->arena, host, plan->state, args->source, &work->script, err) < 0) ||
        (args->encoding && open_decoder(plan->arena, args->encoding, &work->decoder, err) < 0))
        return -1;
    plan->verdict = VERDICT_CHANGE;
    plan->comment = "the command would run";
    return 0;
}

static int check_wait(const struct host *host, const void *args, struct plan *plan, struct error *err)
{
    return plan->triggered ? check_run(host, args, plan, err) : plan_conclude(plan, "nothing that it watches changed");
}

static const char *input_of(struct arena *arena, const struct args *args)
{
    char *input = arena_strdup(arena, args->shell.input ? args->shell.input : ""), *out = input;
    for (const char *in = input; *in; in++) {
        bool escape = !args->raw_input && starts_with(in, "\\n");
        *out++ = (char)(escape ? '\n' : *in);
        in += escape;
    }
    *out = '\0';
    return input;
}

static int start(const struct args *args, const char *name, struct plan *plan, struct process_result *out,
                 struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    AUTO(script_remove) const struct place *script = NULL;
    const struct work *work = plan->work;
    const char *command = name;
    if (is_script(plan)) {
        if (script_write(arena, work->host, &work->script, args->shell.user, &script, err) < 0)
            return -1;
        const char *words = args->script_args && *args->script_args ? args->script_args : strchrnul(name, ' ');
        command = arena_printf(arena, "%s %s", shell_add_word(arena, "", script->path), words);
    }
    struct shell shell = args->shell;
    shell.input = input_of(arena, args);
    if (!args->background)
        return shell_run(plan->arena, work->host, &shell, command, out, err);
    if (shell_detach(arena, work->host, &shell, command, script ? script->path : NULL, err) < 0)
        return -1;
    script = NULL;
    return 0;
}

static bool holds_any(struct bytes output, const struct value *texts)
{
    FOR_EACH_ITEM(text, texts)
        if (memmem(output.data, output.length, text->string.data, text->string.length))
            return true;
    return false;
}

static bool succeeded(struct arena *arena, const struct args *args, const struct process_result *result)
{
    if (result->timed_out)
        return args->ignore_timeout;
    return result->status == 0 || arg_lists(args->success_codes, arena_printf(arena, "%d", result->status)) ||
           holds_any(result->out, args->success_out) || holds_any(result->err, args->success_err);
}

static void note_output(const struct args *args, struct plan *plan, const char *stream, struct bytes text)
{
    text = args->strip ? bytes_trim_end(text) : text;
    if (text.length > 0)
        plan_change_text(plan, stream, text);
}

static int execute(const struct args *args, const char *name, struct plan *plan, struct error *err)
{
    const struct work *work = plan->work;
    struct process_result result = { 0 };
    if (start(args, name, plan, &result, err) < 0)
        return -1;
    if (args->background) {
        plan_change_text(plan, "started", bytes_of("in the background"));
        int64_t timeout = args->shell.timeout.set ? args->shell.timeout.value : COMMAND_TIMEOUT;
        plan->comment = arena_printf(plan->arena, "its timeout is %.10g seconds", (double)timeout / 1e3);
        return 0;
    }
    if (work->decoder) {
        result.out = decode(plan->arena, work->decoder, result.out);
        result.err = decode(plan->arena, work->decoder, result.err);
    }
    plan->comment = result.truncated ? "only the end of the output is kept" : NULL;
    int status = 0;
    if (!succeeded(plan->arena, args, &result))
        status = command_failure("the command", &(struct process_result){ result.status, result.timed_out }, err);
    else if (is_stateful(args))
        status = stateful_read(plan, &result.out, err);
    if (plan->verdict == VERDICT_KEEP)
        return status;
    map_set_int(plan->changes, "retcode", result.status);
    if (!args->hide_output && !(args->log_level && streq(args->log_level, "quiet"))) {
        note_output(args, plan, "stdout", result.out);
        note_output(args, plan, "stderr", result.err);
    }
    return status;
}

static int apply(struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    packages_settle_refresh(host); /* the command may install from a repository that has just changed */
    int status = execute(args, args->name, plan, err);
    packages_forget(host);
    return status;
}

static int rehearse(const struct host *host, const void *args, struct plan *plan, struct error *err)
{
    (void)host;
    return test_name(args) ? execute(args, test_name(args), plan, err) : 0;
}

#define CMD_STATE(name, table, kind, checker, text)                                                                    \
    const struct state_type state_cmd_##name = {                                                                       \
        .function = "cmd." #name,                                                                                      \
        .manages = MANAGES_NOTHING,                                                                                    \
        .summary = (text),                                                                                             \
        .args = (table),                                                                                               \
        .args_size = sizeof(struct args),                                                                              \
        .content = (kind),                                                                                             \
        .reacts = true,                                                                                                \
        .action = true,                                                                                                \
        .insatiable = true,                                                                                            \
        .stands_alone = true,                                                                                          \
        .validate = validate,                                                                                          \
        .check = (checker),                                                                                            \
        .apply = apply,                                                                                                \
        .rehearse = rehearse,                                                                                          \
        .shares_shell = true,                                                                                          \
    }

CMD_STATE(run, command_table, CONTENT_NONE, check_run,
          "Runs a shell command, every time, unless a guard or onchanges holds it back.");
CMD_STATE(wait, command_table, CONTENT_NONE, check_wait,
          "Runs a shell command when a state that it watches, or listens to, has changed.");
CMD_STATE(watch, command_table, CONTENT_NONE, check_wait, "Another name for cmd.wait.");
CMD_STATE(script, script_table, CONTENT_SCRIPT, check_run,
          "Runs a temporary copy of a script, every time, unless a guard or onchanges holds it back.");
CMD_STATE(wait_script, script_table, CONTENT_SCRIPT, check_wait,
          "Runs a script when a state that it watches, or listens to, has changed.");
