/* reeve nodes, reeve node repin, reeve key list and reeve sql: the commands whose answer is a table. */
#include "master/cli/table.h"

static int list_nodes(const struct invocation *call, struct error *err)
{
    static const char *const columns[] = { "node", "online", "status", "last_run", "revision", "tags", NULL };
    return print_answer(call, MSG_NODE_LIST, targeted_body(call), columns, NO_NODES, err);
}

const struct command command_nodes = {
    .name = "nodes",
    .operands = "[TARGET]",
    .max_operands = 1,
    .summary = "List the enrolled nodes, with the status of each one's last run.",
    .options = remote_option_specs,
    .settings_size = sizeof(struct remote_settings),
    .run = list_nodes,
};

static int query(const struct invocation *call, struct error *err)
{
    struct value *body = value_map(call->arena);
    map_set(body, "query", value_at(call->operands, 0));
    return print_answer(call, MSG_SQL, body, NULL, "no rows", err);
}

const struct command command_sql = {
    .name = "sql",
    .operands = "QUERY",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Run one read-only SQL query on the master's database.",
    .details = "The stable views are nodes, facts, runs, results and jobs.",
    .options = remote_option_specs,
    .settings_size = sizeof(struct remote_settings),
    .run = query,
};
