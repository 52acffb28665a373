/* reeve sql */
#include "master/cli/table.h"

struct settings {
    struct table_settings table;
    int64_t timeout;
};

static const struct option_spec options[] = {
    { "timeout", OPTION_DURATION, offsetof(struct settings, timeout), "30s", QUERY_TIMEOUT_HELP },
    TABLE_OPTIONS,
    { 0 },
};

static int query(const struct invocation *call, struct error *err)
{
    const struct settings *settings = call->settings;
    struct value *body = query_body(call->arena, settings->timeout);
    struct answer answer;
    map_set(body, "query", value_at(call->operands, 0));
    if (remote_call(call, MSG_SQL, body, &answer, err) < 0)
        return -1;
    return print_table(call, answer.items, NULL, "no rows", err);
}

const struct command command_sql = {
    .name = "sql",
    .operands = "QUERY",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Run one read-only SQL query on the master's database.",
    .details = "The stable views include nodes, facts, runs, results, jobs and audit. To list them all:\n"
               "  reeve sql \"SELECT name FROM sqlite_master WHERE type = 'view'\"",
    .options = options,
    .settings_size = sizeof(struct settings),
    .run = query,
};
