/* standings.c - how each node stands: what the master has in memory, completed from the database. */
#include "common/json.h"
#include "master/server/deploys.h"
#include "master/server/fields.h"
#include "master/server/pauses.h"
#include "master/server/relays.h"
#include "master/server/routes.h"
#include "master/server/selection.h"

/* Of a node that has reported none. */
#define ASSUMED_INTERVAL MINUTES(30)

struct listing {
    struct client *client;
    struct value *nodes; /* by name */
    int64_t age;         /* past which a node is stale; 0 to go by its interval */
};

static struct value *describe(struct arena *arena, const struct master *master, const struct chosen *node)
{
    const struct member *member = node->member;
    const struct value *pause = pause_describe(arena, master, member);
    struct value *item = value_map(arena);
    map_set_text(item, "node", member->name);
    map_set(item, "tags", value_copy(arena, node->entry->tags));
    map_set_bool(item, "online", member_online(member));
    map_set_text(item, "last_seen", field_or_null(member->last_seen.text));
    map_set_text(item, "status", field_or_null(member->status));
    map_set_text(item, "last_run", field_or_null(member->last_run.text));
    map_set_text(item, "revision", field_or_null(member->revision));
    map_set_text(item, "via", member_via(member));
    map_set_text(item, "cut_off_by", member_cut_off_by(&master->fleet, member));
    map_set_text(item, "version", field_or_null(member->version));
    map_set_text(item, "assigned", edition_of(master, member)->revision->id.text);
    map_set_bool(item, "behind", !member_up_to_date(master, member));
    map_set(item, "paused", pause ? pause : value_null(arena));
    map_set_int(item, "interval_ms", member->jobs_only ? NEVER : ASSUMED_INTERVAL);
    return item;
}

/* A node is stale once it has missed a whole turn. One that runs jobs only has no turns. */
static int complete(struct arena *arena, struct value *item, const struct value *row, int64_t age, struct error *err)
{
    int64_t interval = map_int(row, "interval", map_int(item, "interval_ms", NEVER));
    int64_t silence = clock_wall() - map_int(row, "heard", 0);
    int64_t last_duration = MIN(MAX(map_int(row, "duration_ms", 0), 0), HOURS(24));
    struct value *failing;
    if (json_read(arena, map_bytes(row, "failing"), NULL, &failing, err) < 0)
        return -1;
    map_set(item, "interval_ms", interval == NEVER ? value_null(arena) : value_int(arena, interval));
    map_set_bool(item, "stale", age ? silence > age : (silence - last_duration) / 2 > interval);
    map_set(item, "failing_since", map_get(row, "failing_since"));
    map_set(item, "error", map_get(row, "error"));
    map_set(item, "failing", failing);
    return 0;
}

static int read_standings(struct task *task, struct error *err)
{
    const struct listing *listing = task->data;
    struct value *parameters = value_map(task->arena), *names = value_list(task->arena), *rows;
    for (size_t i = 0; i < value_count(listing->nodes); i++)
        list_add(names, value_key_at(listing->nodes, i));
    map_set(parameters, "nodes", names);
    AUTO(store_close) struct store *store = NULL;
    if (store_open_reader(task->master->state_path, &store, err) < 0 ||
        store_read(store, task->arena, (struct change){ SQL_FIND_STANDINGS, parameters }, &rows, err) < 0)
        return -1;
    FOR_EACH_ITEM(row, rows)
        if (complete(task->arena, map_find(listing->nodes, map_get(row, "node")), row, listing->age, err) < 0)
            return -1;
    return 0;
}

static void send_standings(struct task *task)
{
    const struct listing *listing = task->data;
    if (task->result < 0) {
        client_fail(listing->client, &task->err);
        return;
    }
    FOR_EACH_ITEM(item, listing->nodes)
        if (map_get(item, "stale")) /* else it was removed meanwhile */
            client_item(listing->client, item);
    client_done(listing->client, NULL);
}

static int list_nodes(struct master *master, const struct targeted_request *request, struct error *err)
{
    (void)err;
    struct task *task = task_new(master, send_standings);
    struct listing *listing = task->data = NEW(task->arena, struct listing);
    *listing = (struct listing){ client_keep(task->arena, request->client), value_map(task->arena),
                                 map_int(request->body, "age", 0) };
    for (const struct chosen *node = request->nodes; node < request->nodes + request->count; node++)
        map_set(listing->nodes, node->member->name, describe(task->arena, master, node));
    task->work = read_standings;
    workers_submit(master->readers, task);
    return 0;
}

int on_node_list(struct master *master, const struct peer *peer, const struct value *body, struct error *err)
{
    (void)err;
    return select_nodes(master, peer, body, false, list_nodes);
}
