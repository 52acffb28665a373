#include "master/server/queries.h"

#include "common/json.h"
#include "master/server/selection.h"

#define MAX_RUNS 10000

static void set_optional(struct value *map, const char *key, const char *text)
{
    map_set_text(map, key, *text ? text : NULL);
}

static int list_nodes(struct master *master, const struct targeted_request *request, struct error *err)
{
    (void)master, (void)err;
    for (size_t i = 0; i < request->count; i++) {
        AUTO_ARENA struct arena *arena = arena_new();
        const struct member *member = request->nodes[i].member;
        struct value *item = value_map(arena);
        map_set_text(item, "node", member->name);
        map_set(item, "tags", request->nodes[i].entry->tags);
        map_set_bool(item, "online", member_online(member));
        set_optional(item, "last_seen", member->last_seen.text);
        set_optional(item, "status", member->status);
        set_optional(item, "last_run", member->last_run.text);
        set_optional(item, "revision", member->revision);
        map_set_text(item, "via", NULL);
        set_optional(item, "version", member->version);
        client_item(request->client, item);
    }
    client_done(request->client, NULL);
    return 0;
}

int on_node_list(struct master *master, const struct peer *peer, const struct value *body, struct error *err)
{
    (void)err;
    return select_nodes(master, peer, body, false, list_nodes);
}

struct query {
    struct client *client;
    const struct value *parameters;
    struct value *items;
    const char *notice;
};

static void query_done(struct task *task)
{
    const struct query *query = task->data;
    if (task->result < 0) {
        client_fail(query->client, &task->err);
        return;
    }
    if (query->notice)
        client_notice(query->client, query->notice);
    FOR_EACH_ITEM(item, query->items)
        client_item(query->client, item);
    client_done(query->client, NULL);
}

static struct task *query_task(struct master *master, struct client *client)
{
    struct task *task = task_new(master, query_done);
    struct query *query = task->data = NEW(task->arena, struct query);
    query->client = client_keep(task->arena, client);
    return task;
}

static int sql_work(struct task *task, struct error *err)
{
    struct query *query = task->data;
    AUTO(store_close) struct store *store = NULL;
    if (store_open_reader(task->master->state_path, &store, err) < 0)
        return -1;
    return store_query(store, task->arena, value_text(query->parameters), &query->items, err);
}

int on_sql(struct master *master, const struct peer *peer, const struct value *body, struct error *err)
{
    if (!map_text(body, "query"))
        return error_set(err, "no query");
    struct task *task = query_task(master, peer->client);
    ((struct query *)task->data)->parameters = map_get(body, "query");
    task->work = sql_work;
    workers_submit(master->readers, task);
    return 0;
}

/* Turns a row of the run table into what the operator sees. */
static int complete_run(struct store *store, struct arena *arena, struct value *filter, struct value *run,
                        struct error *err)
{
    struct value *states, *changes, *unmanaged;
    map_set(filter, "key", map_remove(run, value_string(arena, "key")));
    if (store_read(store, arena, (struct change){ SQL_FIND_RESULTS, filter }, &states, err) < 0 ||
        store_read(store, arena, (struct change){ SQL_FIND_UNMANAGED, filter }, &unmanaged, err) < 0)
        return -1;
    FOR_EACH_ITEM(state, states)
        if (json_read(arena, map_bytes(state, "changes"), NULL, &changes, err) == 0)
            map_set(state, "changes", changes);
    map_set_bool(run, "test", map_int(run, "test", 0));
    map_set_bool(run, "cached", map_int(run, "cached", 0));
    map_set(run, "states", states);
    map_set(run, "unmanaged", unmanaged);
    return 0;
}

static int results_work(struct task *task, struct error *err)
{
    struct query *query = task->data;
    struct value *filter = value_copy(task->arena, query->parameters);
    AUTO(store_close) struct store *store = NULL;
    if (store_open_reader(task->master->state_path, &store, err) < 0 ||
        store_read(store, task->arena, (struct change){ SQL_FIND_RUNS, filter }, &query->items, err) < 0)
        return -1;
    if (value_count(query->items) == MAX_RUNS)
        query->notice =
            arena_printf(task->arena, "only the latest %d runs are shown; narrow the target or --since", MAX_RUNS);
    FOR_EACH_ITEM(run, query->items) {
        if (complete_run(store, task->arena, filter, run, err) < 0)
            return -1;
        if (arena_size(task->arena) > ANSWER_LIMIT)
            return error_set(err, "the answer is larger than %zu MiB; narrow the target or --since",
                             ANSWER_LIMIT / MIB(1));
    }
    return 0;
}

static int find_results(struct master *master, const struct targeted_request *request, struct error *err)
{
    (void)err;
    struct task *task = query_task(master, request->client);
    struct value *filter = value_map(task->arena), *nodes = value_list(task->arena);
    int64_t since = map_int(request->body, "since", 0);
    for (size_t i = 0; i < request->count; i++)
        list_add(nodes, value_string(task->arena, request->nodes[i].member->name));
    map_set(filter, "nodes", nodes);
    map_set_text(filter, "since", timestamp_of(since > 0 ? MAX(clock_wall() - since, 0) : 0).text);
    map_set_text(filter, "state", map_text(request->body, "state"));
    map_set_bool(filter, "last", map_bool(request->body, "last"));
    map_set_bool(filter, "failed", map_bool(request->body, "failed"));
    map_set_bool(filter, "changed", map_bool(request->body, "changed"));
    map_set_int(filter, "limit", MAX_RUNS);
    ((struct query *)task->data)->parameters = filter;
    task->work = results_work;
    workers_submit(master->readers, task);
    return 0;
}

int on_results(struct master *master, const struct peer *peer, const struct value *body, struct error *err)
{
    (void)err;
    return select_nodes(master, peer, body, false, find_results);
}
