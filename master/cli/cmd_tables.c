/* reeve nodes, reeve node repin, reeve key list and reeve sql: the commands whose answer is a table. */
#include "common/log.h"
#include "master/cli/columns.h"
#include "master/cli/remote.h"

static int print_answer(const struct invocation *call, enum message_type type, const struct value *body,
                        const char *const *columns, const char *if_empty, struct error *err)
{
    struct answer answer;
    if (remote_call(call, type, body, NULL, &answer, err) < 0)
        return -1;
    if (call->json)
        print_json(answer.items);
    else if (value_count(answer.items) == 0)
        log_info("%s", if_empty);
    else
        print_columns(answer.items, columns);
    return EXIT_OK;
}

#define NO_NODES "no node has enrolled; start with 'reeve token create'"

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

static int repin(const struct invocation *call, struct error *err)
{
    return print_answer(call, MSG_NODE_REPIN, targeted_body(call), NULL, NO_NODES, err);
}

const struct command command_node_repin = {
    .name = "node repin",
    .operands = "TARGET",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Let the facts that choose a node's data levels take their present values.",
    .details = "They are pinned at a node's first pull, so that it cannot reach other data by changing them.",
    .options = remote_option_specs,
    .settings_size = sizeof(struct remote_settings),
    .run = repin,
};

static int list_keys(const struct invocation *call, struct error *err)
{
    return print_answer(call, MSG_KEY_LIST, NULL, NULL, NO_NODES, err);
}

const struct command command_key_list = {
    .name = "key list",
    .summary = "List the keys of the enrolled nodes.",
    .options = remote_option_specs,
    .settings_size = sizeof(struct remote_settings),
    .run = list_keys,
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
