/* reeve audit */
#include "master/cli/table.h"

struct settings {
    struct table_settings table;
    int64_t timeout, since;
    const char *operator_glob, *action;
    bool refused;
};

#define AT(field) offsetof(struct settings, field)
static const struct option_spec options[] = {
    { "since", OPTION_DURATION, AT(since), "7d", "How far to look back. Default: all the way." },
    { "operator", OPTION_TEXT, AT(operator_glob), "GLOB", "Only what matching operators did." },
    { "action", OPTION_TEXT, AT(action), "GLOB", "Only matching commands, such as exec or 'key revoke'." },
    { "refused", OPTION_FLAG, AT(refused), NULL, "Only attempts that were not allowed." },
    { "timeout", OPTION_DURATION, AT(timeout), "30s", QUERY_TIMEOUT_HELP },
    TABLE_OPTIONS,
    { 0 },
};

static void reword_entry(struct arena *arena, struct value *entry)
{
    const char *name = map_text(entry, "operator"), *account = map_text(entry, "account");
    const char *job = map_text(entry, "job"), *error = map_text(entry, "error");
    const char *command = map_text(entry, "command");
    map_set_text(entry, "time", arena_printf(arena, "%.19s", map_text(entry, "time")));
    if (account && !streq(account, name))
        map_set_text(entry, "operator", arena_printf(arena, "%s (as %s)", name, account));
    if (error)
        map_set_text(entry, "command", arena_printf(arena, "%s  # %.*s", command, (int)strcspn(error, "\n"), error));
    else if (job)
        map_set_text(entry, "command", arena_printf(arena, "%s  # job %s", command, job));
}

static int audit(const struct invocation *call, struct error *err)
{
    static const char *const brief[] = { "time", "operator", "revision", "outcome", "command", NULL };
    static const char *const all[] = { "entry",   "time",  "operator", "account", "action",   "command",
                                       "outcome", "error", "job",      "deploy",  "revision", NULL };
    const struct settings *settings = call->settings;
    struct value *body = query_body(call->arena, settings->timeout);
    map_set_int(body, "since", settings->since);
    map_set_text(body, "operator", settings->operator_glob);
    map_set_text(body, "action", settings->action);
    map_set_bool(body, "refused", settings->refused);
    struct answer answer;
    if (remote_call(call, MSG_AUDIT, body, &answer, err) < 0)
        return -1;
    if (is_for_people(call))
        FOR_EACH_ITEM(entry, answer.items)
            reword_entry(call->arena, entry);
    return print_table(call, answer.items, is_for_people(call) ? brief : all, "no entry matches", err);
}

const struct command command_audit = {
    .name = "audit",
    .summary = "Show who did what, and who was refused, oldest first.",
    .options = options,
    .settings_size = sizeof(struct settings),
    .run = audit,
};
