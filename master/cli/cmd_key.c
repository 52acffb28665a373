/* reeve key */
#include "master/cli/table.h"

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
