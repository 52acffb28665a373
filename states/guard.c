#include "states/guard.h"

#include "states/guard_questions.h"
#include "states/host/accounts.h"
#include "states/host/place.h"

#define FIELD(name) offsetof(struct guard_setting, name)
const struct arg_spec guard_setting_args[] = {
    { "", ARG_GROUP, FIELD(shell), .group = shell_args },
    { "timeout", ARG_SECONDS, FIELD(shell.timeout), "When a command is killed, which fails the state." },
    { "root", ARG_PATH, FIELD(root), "A directory to chroot into." },
    { "success_retcodes", ARG_TEXT, FIELD(success_codes), "Exit statuses that count as true, besides 0.", ARG_LIST },
    { 0 },
};

static int bind_entry(struct arena *arena, const char *name, const struct value *entry, struct value *guard,
                      struct error *err)
{
    if (entry->type == VALUE_MAP) {
        list_add(guard, entry);
        return question_validate(arena, entry, err) < 0 ? error_wrap(err, "'%s'", name) : 0;
    }
    const char *command;
    struct value *given = value_map(arena);
    map_set(given, name, entry);
    if (args_bind(arena, (struct arg_spec[]){ { name, ARG_COMMAND, .flags = ARG_REQUIRED }, { 0 } }, given, &command,
                  err) < 0)
        return -1;
    list_add(guard, value_string(arena, command));
    return 0;
}

int guard_bind(struct arena *arena, const char *name, const struct value **guard, struct error *err)
{
    const struct value *given = arg_items(arena, *guard);
    struct value *entries = value_list(arena);
    *guard = entries;
    FOR_EACH_ITEM(entry, given)
        if (bind_entry(arena, name, entry, entries, err) < 0)
            return -1;
    return 0;
}

bool guard_setting_is_missing(const struct host *host, const struct guard_setting *setting)
{
    AUTO_ARENA struct arena *arena = arena_new();
    const struct shell *shell = &setting->shell;
    const struct user *user;
    struct place *place;
    struct error err;
    if (setting->root && shell_enter_root(arena, &host, setting->root, &err) < 0)
        return err.errnum == ENOENT;
    if (shell->user && user_require(host, shell->user, &user, &err) < 0)
        return err.errnum == ENOENT;
    return shell->directory && place_find(arena, host, shell->directory, FOLLOW, &place, &err) == 0 &&
           !place_exists(place);
}

static int succeeds(struct arena *arena, const struct host *host, const struct guard_setting *setting,
                    const char *command, struct error *err)
{
    struct process_result result;
    if ((setting->root && shell_enter_root(arena, &host, setting->root, err) < 0) ||
        shell_run(arena, host, &setting->shell, command, &result, err) < 0)
        return -1;
    if (result.timed_out)
        return command_failure("the command", &result, err);
    return result.status == 0 || arg_lists(setting->success_codes, arena_printf(arena, "%d", result.status));
}

int guard_holds(const struct host *host, const struct guard_setting *setting, const struct value *guard,
                struct error *err)
{
    FOR_EACH_ITEM(entry, guard) {
        AUTO_ARENA struct arena *arena = arena_new();
        int truth = value_text(entry) ? succeeds(arena, host, setting, value_text(entry), err)
                                      : question_ask(arena, host, entry, err);
        if (truth != 1)
            return truth;
    }
    return 1;
}
