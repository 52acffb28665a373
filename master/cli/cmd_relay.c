/* reeve relay */
#include "master/cli/table.h"

static int by_name(const void *a, const void *b)
{
    return strverscmp(map_text(*(struct value *const *)a, "relay"), map_text(*(struct value *const *)b, "relay"));
}

struct tree {
    struct arena *arena;
    struct value **relays; /* by name; NULL once it is placed */
    size_t count;
    struct value *ordered, *rows;
};

static struct value *row_of(struct arena *arena, const struct value *relay, int depth)
{
    struct value *row = value_copy(arena, relay);
    map_set_text(row, "relay", arena_printf(arena, "%*s%s", 2 * depth, "", map_text(relay, "relay")));
    map_set_text(row, "nodes",
                 arena_printf(arena, "%lld/%lld", (long long)map_int(relay, "nodes_online", 0),
                              (long long)map_int(relay, "nodes", 0)));
    map_set_text(row, "cache_MiB", arena_printf(arena, "%.1f", (double)map_int(relay, "cache_bytes", 0) / MIB(1)));
    return row;
}

static void place(struct tree *tree, size_t index, int depth)
{
    const struct value *relay = TAKE(tree->relays[index]);
    list_add(tree->ordered, relay);
    list_add(tree->rows, row_of(tree->arena, relay, depth));
    for (size_t i = 0; i < tree->count; i++)
        if (tree->relays[i] && bytes_equal(map_bytes(tree->relays[i], "via"), map_bytes(relay, "relay")))
            place(tree, i, depth + 1);
}

static int list(const struct invocation *call, struct error *err)
{
    static const char *const brief[] = {
        "relay",     "online", "nodes", "last_seen", "cache_hits", "cache_misses",
        "cache_MiB", "faults", "scope", "address",   NULL,
    };
    struct arena *arena = call->arena;
    struct answer answer;
    if (remote_call(call, MSG_RELAY_LIST, NULL, &answer, err) < 0)
        return -1;
    struct tree tree = { arena, NEW_ARRAY(arena, struct value *, value_count(answer.items)), 0, value_list(arena),
                         value_list(arena) };
    FOR_EACH_ITEM(relay, answer.items)
        tree.relays[tree.count++] = relay;
    qsort(tree.relays, tree.count, sizeof(struct value *), by_name);
    /* The master's own neighbours, and then those whose parent was removed. */
    for (int orphans = 0; orphans < 2; orphans++)
        for (size_t i = 0; i < tree.count; i++)
            if (tree.relays[i] && (orphans || !map_text(tree.relays[i], "via")))
                place(&tree, i, 0);
    bool people = is_for_people(call);
    return print_table(call, people ? tree.rows : tree.ordered, people ? brief : NULL,
                       "no relay has enrolled; start with 'reeve token create --relay SCOPE'", err);
}

const struct command command_relay_list = {
    .name = "relay list",
    .summary = "Show the tree of relays, with their nodes, last contact and cache hits.",
    .details = "nodes is how many are connected, of all that are behind it at any depth. With --json, upstream is\n"
               "what to give a host's --upstream.",
    .options = table_option_specs,
    .settings_size = sizeof(struct table_settings),
    .run = list,
};

static int remove_relay(const struct invocation *call, struct error *err)
{
    struct value *body = value_map(call->arena);
    map_set(body, "relay", value_at(call->operands, 0));
    return print_answer(call, MSG_RELAY_REMOVE, body, (const char *const[]){ "node", "status", "fingerprint", NULL },
                        "", err);
}

const struct command command_relay_remove = {
    .name = "relay remove",
    .operands = "NAME",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Cut a relay off, and free its name.",
    .details = "Its nodes stay enrolled. 'reeve key revoke' does the same, but holds the name.",
    ONLY_REMOTE_OPTIONS,
    .run = remove_relay,
};
