/* pause_orders.c - answers reeve pause and reeve resume. Nothing changes until an order is stored. */
#include "master/server/fields.h"
#include "master/server/pauses.h"
#include "master/server/routes.h"
#include "master/server/selection.h"

#define CONFIRM_PATIENCE SECONDS(5)

/* It lives in its client's arena. */
struct order {
    struct client *client;
    struct value *names;
    struct pause pause;
    size_t confirmed; /* how many of the names need no more waiting for */
};

/* pause is NULL to resume. */
static void write_order(struct master *master, const struct targeted_request *request, const struct pause *pause,
                        void (*stored)(struct task *task))
{
    struct task *task = task_new(master, stored);
    struct arena *arena = request->client->arena;
    struct order *order = task->data = NEW(arena, struct order);
    *order = (struct order){ client_keep(task->arena, request->client), value_list(arena) };
    if (pause)
        order->pause = *pause;
    for (size_t i = 0; i < request->count; i++) {
        list_add(order->names, value_string(arena, request->nodes[i].member->name));
        pause_store(task, request->nodes[i].member->name, pause);
    }
    master_write(master, task);
}

static bool answer_when_confirmed(struct master *master, void *context, bool overdue)
{
    struct order *order = context;
    for (; !overdue && order->confirmed < value_count(order->names); order->confirmed++) {
        const struct member *member = fleet_find(&master->fleet, value_text(value_at(order->names, order->confirmed)));
        if (member && member_online(member) && pause_is_unconfirmed(master, member))
            return false;
    }
    FOR_EACH_ITEM(name, order->names)
        pauses_send(master, order->client, value_text(name));
    client_done(order->client, NULL);
    return true;
}

static void pause_stored(struct task *task)
{
    struct master *master = task->master;
    struct order *order = task->data;
    if (task->result < 0) {
        error_wrap(&task->err, "no node was paused, because the pause could not be stored");
        client_fail(order->client, &task->err);
        return;
    }
    FOR_EACH_ITEM(name, order->names) {
        const struct member *member = fleet_find(&master->fleet, value_text(name));
        if (member)
            pause_impose(master, member, &order->pause);
    }
    waiters_add(&master->waiters, order->client->arena, answer_when_confirmed, order,
                clock_steady() + CONFIRM_PATIENCE);
}

static int pause_nodes(struct master *master, const struct targeted_request *request, struct error *err)
{
    struct pause pause;
    int64_t duration = MIN(map_int(request->body, "for", 0), LONGEST_PAUSE);
    if (pause_from_options(map_text(request->body, "reason"), MAX(duration, 0), NULL, &pause, err) < 0)
        return -1;
    FIELD_SET(pause.by, request->client->user);
    write_order(master, request, &pause, pause_stored);
    return 0;
}

int on_pause(struct master *master, const struct peer *peer, const struct value *body, struct error *err)
{
    return select_named_nodes(master, peer, body, false, pause_nodes, err);
}

static void resume_stored(struct task *task)
{
    struct master *master = task->master;
    const struct order *order = task->data;
    if (task->result < 0) {
        error_wrap(&task->err, "no node was resumed, because that could not be stored");
        client_fail(order->client, &task->err);
        return;
    }
    FOR_EACH_ITEM(name, order->names) {
        const struct member *member = fleet_find(&master->fleet, value_text(name));
        const bool was_paused = member && pause_ordered(master, member);
        if (member)
            pause_impose(master, member, NULL);
        const struct value *on_host = member ? pause_describe(task->arena, master, member) : NULL;
        struct value *item = value_map(task->arena);
        map_set(item, "node", name);
        map_set_bool(item, "resumed", was_paused && !on_host);
        map_set(item, "pause", on_host ? on_host : value_null(task->arena));
        client_item(order->client, item);
    }
    client_done(order->client, NULL);
}

static int resume_nodes(struct master *master, const struct targeted_request *request, struct error *err)
{
    (void)err;
    write_order(master, request, NULL, resume_stored);
    return 0;
}

int on_resume(struct master *master, const struct peer *peer, const struct value *body, struct error *err)
{
    return select_named_nodes(master, peer, body, false, resume_nodes, err);
}

static int list_pauses(struct master *master, const struct targeted_request *request, struct error *err)
{
    (void)err;
    for (size_t i = 0; i < request->count; i++)
        pauses_send(master, request->client, request->nodes[i].member->name);
    client_done(request->client, NULL);
    return 0;
}

int on_pause_list(struct master *master, const struct peer *peer, const struct value *body, struct error *err)
{
    (void)err;
    return select_nodes(master, peer, body, false, list_pauses);
}
