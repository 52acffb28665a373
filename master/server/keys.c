#include "master/server/keys.h"

#include "master/server/selection.h"

static int list_keys(struct master *master, const struct targeted_request *request, struct error *err)
{
    (void)master, (void)err;
    for (size_t i = 0; i < request->count; i++) {
        AUTO_ARENA struct arena *arena = arena_new();
        const struct member *member = request->nodes[i].member;
        struct value *item = value_map(arena);
        map_set_text(item, "node", member->name);
        map_set_text(item, "status", "accepted");
        map_set_text(item, "fingerprint", key_fingerprint(&member->box).text);
        map_set_text(item, "enrolled", member->enrolled.text);
        client_item(request->client, item);
    }
    client_done(request->client, NULL);
    return 0;
}

int on_key_list(struct master *master, const struct peer *peer, const struct value *body, struct error *err)
{
    (void)err;
    return select_nodes(master, peer, body, false, list_keys);
}

static void repinned(struct task *task)
{
    if (task->result < 0)
        client_fail(task->data, &task->err);
    else
        client_done(task->data, NULL);
}

static int repin(struct master *master, const struct targeted_request *request, struct error *err)
{
    (void)err;
    struct task *task = task_new(master, repinned);
    task->data = client_keep(task->arena, request->client);
    for (size_t i = 0; i < request->count; i++) {
        struct value *row = value_map(task->arena);
        map_set_text(row, "node", request->nodes[i].member->name);
        member_set_pins(request->nodes[i].member, NULL);
        task_add_change(task, SQL_SET_PINS, row);
        client_item(request->client, row);
    }
    survey_outdate(master);
    master_write(master, task);
    return 0;
}

int on_node_repin(struct master *master, const struct peer *peer, const struct value *body, struct error *err)
{
    return map_text(body, "target") ? select_nodes(master, peer, body, false, repin) : error_set(err, "no target");
}
