/* exports.c - answers 'reeve export', which itself writes to the share. */
#include "master/server/routes.h"
#include "master/server/shipment.h"
#include "proto/share.h"

struct transfer {
    struct arena *arena;
    struct client *client;
    struct shipment *shipment;
};

struct turn {
    struct transfer *transfer;
    struct value *deliveries;
};

static waiter_retry take_turn;

/* Returns 1 if there is more. */
static int turn_work(struct task *task, struct error *err)
{
    (void)err;
    const struct turn *turn = task->data;
    return shipment_next(turn->transfer->shipment, task->arena, turn->deliveries);
}

static void turn_done(struct task *task)
{
    const struct turn *turn = task->data;
    struct transfer *transfer = turn->transfer;
    FOR_EACH_ITEM(delivery, turn->deliveries)
        client_item(transfer->client, delivery);
    if (task->result == 0)
        client_done(transfer->client, NULL);
    else
        waiters_add(&task->master->waiters, transfer->arena, take_turn, transfer, NEVER);
}

/* Not before the client has taken the last turn's deliveries, or they would pile up in memory. */
static bool take_turn(struct master *master, void *context, bool overdue)
{
    (void)overdue;
    struct transfer *transfer = context;
    if (client_is_gone(transfer->client))
        return true;
    if (client_is_behind(transfer->client))
        return false;
    struct task *task = task_new(master, turn_done);
    struct turn *turn = task->data = NEW(task->arena, struct turn);
    *turn = (struct turn){ transfer, value_list(task->arena) };
    arena_keep(task->arena, transfer->arena);
    task->work = turn_work;
    workers_submit(master->compilers, task);
    return true;
}

static int begin(struct master *master, const struct targeted_request *request, struct error *err)
{
    const struct shipment_order order = { request->nodes, request->count, map_get(request->body, "stock"),
                                          map_int(request->body, "ttl", SHARE_TTL) };
    if (share_check_ttl(order.ttl, err) < 0)
        return error_wrap(err, "--ttl");
    AUTO_ARENA struct arena *arena = arena_new();
    struct transfer *transfer = NEW(arena, struct transfer);
    *transfer = (struct transfer){ arena, client_keep(arena, request->client) };
    transfer->shipment = shipment_new(arena, master, &order);
    waiters_add(&master->waiters, arena, take_turn, transfer, NEVER);
    return 0;
}

int on_export(struct master *master, const struct peer *peer, const struct value *body, struct error *err)
{
    return select_named_nodes(master, peer, body, true, begin, err);
}
