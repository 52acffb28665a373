#include "states/host/commands.h"

#include "states/host/accounts.h"
#include "states/host/place.h"

#define TOOL_OUTPUT_LIMIT MIB(64)
#define STATUS_NOT_FOUND 127 /* the shell's */
#define QUOTED_OUTPUT 1400

#define FIELD(name) offsetof(struct shell, name)
const struct arg_spec shell_args[] = {
    { "cwd", ARG_PATH, FIELD(directory), "Where it runs. By default in its user's home, else in /." },
    { "runas", ARG_FIELD, FIELD(user), "The user that it runs as, with only that user's groups." },
    { "shell", ARG_PATH, FIELD(program), "The shell. By default /bin/sh." },
    { "env", ARG_PAIRS, FIELD(environment), "Variables besides PATH, LANG, HOME, USER and LOGNAME." },
    { "prepend_path", ARG_TEXT, FIELD(path_prefix), "Directories to put first in PATH." },
    { "umask", ARG_MODE, FIELD(umask), "Its umask. By default 022." },
    { 0 },
};

int shell_validate(const struct shell *shell, struct error *err)
{
    FOR_EACH_ENTRY(name, text, shell->environment)
        if (!*value_text(name) || strchr(value_text(name), '=') || !value_text(text))
            return error_set(err, "each entry of 'env' must be NAME: VALUE");
    if (shell->timeout.set && shell->timeout.value == 0)
        return error_set(err, "'timeout' must be more than 0");
    return 0;
}

static const char *shell_program(const struct shell *shell)
{
    return shell && shell->program ? shell->program : "/bin/sh";
}

static int check_chroot(struct arena *arena, const struct host *host, const char *program, struct error *err)
{
    if (host->self != 0)
        return error_set(err, "only root can confine a command to --root, so it was not run");
    struct place *place;
    if (place_find(arena, host, program, FOLLOW, &place, err) < 0)
        return -1;
    if (!place_exists(place))
        return error_set(err, "the command cannot be confined to --root, which has no %s, so it was not run", program);
    return 0;
}

int shell_check(struct arena *arena, const struct host *host, const struct shell *shell, struct error *err)
{
    if (host->root && check_chroot(arena, host, shell_program(shell), err) < 0)
        return -1;
    const struct user *user;
    if (shell && shell->user && user_require(host, shell->user, &user, err) < 0)
        return -1;
    const struct user_group *group;
    return shell && shell->group ? group_require(host, shell->group, &group, err) : 0;
}

static const char *outside_root(struct arena *arena, const struct host *host, const char *path)
{
    return arena_printf(arena, "%s%s", host->root ? host->root : "", path);
}

int shell_enter_root(struct arena *arena, const struct host **host, const char *root, struct error *err)
{
    struct place *place;
    struct host *inner;
    if (place_find(arena, *host, root, FOLLOW, &place, err) < 0 ||
        host_open(arena, outside_root(arena, *host, place->path), &inner, err) < 0)
        return -1;
    inner->path_timeout = (*host)->path_timeout;
    *host = inner;
    return 0;
}

static int become_user(struct arena *arena, const struct host *host, const struct user *user, const char *group_name,
                       struct process *process, struct error *err)
{
    const struct user_group *group = NULL;
    if (group_name && group_require(host, group_name, &group, err) < 0)
        return -1;
    if (host->self != 0 && host->self == user->uid && !group)
        return 0;
    struct process_user *identity = NEW(arena, struct process_user);
    *identity = (struct process_user){ user->uid, group ? group->gid : user->gid };
    process->user = identity;
    return user_all_groups(arena, host, user, &identity->groups, &identity->group_count, err);
}

static const struct value *environment_of(struct arena *arena, const struct shell *shell, const struct user *user)
{
    struct value *environment = value_map(arena);
    if (shell->user && user && !shell->bare) {
        map_set_text(environment, "HOME", user->home);
        map_set_text(environment, "USER", user->name);
        map_set_text(environment, "LOGNAME", user->name);
    }
    FOR_EACH_ENTRY(name, text, shell->environment)
        map_put(environment, name, text);
    if (shell->path_prefix) {
        const char *path = map_text(environment, "PATH");
        map_set_text(environment, "PATH", arena_printf(arena, "%s:%s", shell->path_prefix, path ? path : PROCESS_PATH));
    }
    return environment;
}

/* NULL if the command had better start in /. */
static const char *reachable_home(struct arena *arena, const struct host *host, const struct user *user)
{
    struct place *place;
    struct error err;
    bool hung = user && place_find(arena, host, user->home, FOLLOW, &place, &err) < 0 && err.errnum == ETIMEDOUT;
    return user && !hung ? user->home : NULL;
}

static int describe(struct arena *arena, const struct host *host, const struct shell *shell, const char *command,
                    struct process *out, struct error *err)
{
    const struct user *user;
    if (shell_check(arena, host, shell, err) < 0 ||
        (shell->user ? user_require(host, shell->user, &user, err) : user_find_id(host, host->self, &user, err)) < 0)
        return -1;
    struct words argv = { arena };
    WORDS_ADD(&argv, shell_program(shell), "-c", command);
    mode_t *mask = NEW(arena, mode_t);
    *mask = (mode_t)shell->umask.value;
    *out = (struct process){
        .argv = argv.words,
        .timeout = shell->timeout.set ? shell->timeout.value : COMMAND_TIMEOUT,
        .environment = environment_of(arena, shell, user),
        .input = bytes_of(shell->input ? shell->input : ""),
        .root = host->root,
        .directory = shell->directory ? shell->directory : reachable_home(arena, host, user),
        .directory_optional = !shell->directory,
        .umask = shell->umask.set ? mask : NULL,
        .output_limit = shell->output_limit,
        .bare = shell->bare,
        .terminal = shell->terminal,
        .merge_errors = shell->merge_errors,
    };
    if (!shell->user && !shell->group)
        return 0;
    return user ? become_user(arena, host, user, shell->group, out, err) : error_set(err, "'group' needs 'runas' here");
}

int shell_run(struct arena *arena, const struct host *host, const struct shell *shell, const char *command,
              struct process_result *out, struct error *err)
{
    struct process process;
    if (describe(arena, host, shell ? shell : &(struct shell){ 0 }, command, &process, err) < 0)
        return -1;
    return process_run(arena, &process, out, err);
}

int shell_detach(struct arena *arena, const struct host *host, const struct shell *shell, const char *command,
                 const char *leftover, struct error *err)
{
    struct process process;
    if (describe(arena, host, shell, command, &process, err) < 0)
        return -1;
    return process_detach(arena, &process, leftover ? outside_root(arena, host, leftover) : NULL, err);
}

const char *shell_add_word(struct arena *arena, const char *command, const char *word)
{
    AUTO_BUF struct buf line = { 0 };
    size_t length = strlen(command);
    while (length > 0 && command[length - 1] == '\n')
        length--;
    buf_printf(&line, "%.*s '", (int)length, command);
    for (const char *c = word; *c; c++) {
        if (*c == '\'')
            buf_add_text(&line, "'\\'");
        buf_add_char(&line, *c);
    }
    return arena_printf(arena, "%s'", buf_text(&line));
}

int program_try(struct arena *arena, const struct host *host, struct shell shell, const char *const *argv,
                struct process_result *out, struct error *err)
{
    const char *command = "exec";
    for (const char *const *word = argv; *word; word++)
        command = shell_add_word(arena, command, *word);
    shell.umask = shell.umask.set ? shell.umask : (struct number){ true, host->umask };
    shell.output_limit = TOOL_OUTPUT_LIMIT;
    if (shell_run(arena, host, &shell, command, out, err) < 0)
        return -1;
    if (out->status == STATUS_NOT_FOUND)
        return error_missing(err, "there is no program %s", argv[0]);
    if (out->truncated)
        return error_set(err, "%s printed more than %zu bytes", argv[0], TOOL_OUTPUT_LIMIT);
    return out->timed_out ? command_failure(argv[0], out, err) : 0;
}

static void note_output(struct bytes text, struct error *err)
{
    while (text.length > 0 && text.data[text.length - 1] == '\n')
        text.length--;
    size_t shown = MIN(text.length, QUOTED_OUTPUT);
    if (shown > 0)
        error_append(err, "%s%.*s", shown < text.length ? "..." : "", (int)shown, text.data + text.length - shown);
}

int command_failure(const char *who, const struct process_result *result, struct error *err)
{
    if (result->timed_out)
        error_set(err, "%s ran out of time and was killed", who);
    else
        error_set(err, "%s exited with status %d", who, result->status);
    note_output(result->err.length > 0 ? result->err : result->out, err);
    return -1;
}

int tool_run(struct arena *arena, struct process process, struct bytes *out, struct error *err)
{
    process.timeout = process.timeout ? process.timeout : TOOL_TIMEOUT;
    process.output_limit = out ? TOOL_OUTPUT_LIMIT : 0;
    struct process_result result;
    if (process_run(arena, &process, &result, err) < 0)
        return -1;
    if (result.status != 0)
        return command_failure(process.argv[0], &result, err);
    if (out && result.truncated)
        return error_set(err, "%s printed more than %zu bytes", process.argv[0], TOOL_OUTPUT_LIMIT);
    if (out)
        *out = result.out;
    return 0;
}

struct words *words_new(struct arena *arena)
{
    struct words *words = NEW(arena, struct words);
    words->arena = arena;
    return words;
}

void words_add(struct words *words, const char *const *more)
{
    for (; *more; more++)
        PUSH(words->arena, words->words, words->count, *more);
    words->words = arena_grow(words->arena, words->words, words->count, sizeof(*words->words));
    words->words[words->count] = NULL;
}
