#include "master/server/exports.h"

#include "master/server/routes.h"
#include "master/server/shipment.h"
#include "proto/share.h"

struct export
{
    struct export *next;
    struct arena *arena;
    struct client *client;
    struct shipment *shipment;
};

struct exports {
    struct export *waiting; /* for their clients to take the last turn's deliveries. The list holds their arenas */
};

struct turn {
    struct export *export;
    struct value *deliveries;
};

/* Returns 1 if there is more. */
static int turn_work(struct task *task, struct error *err)
{
    (void)err;
    const struct turn *turn = task->data;
    return shipment_next(turn->export->shipment, task->arena, turn->deliveries);
}

static void turn_done(struct task *task)
{
    struct exports *self = task->master->service_state[SERVICE_EXPORTS];
    const struct turn *turn = task->data;
    struct export *export = turn->export;
    FOR_EACH_ITEM(delivery, turn->deliveries)
        client_item(export->client, delivery);
    if (task->result == 0) {
        client_done(export->client, NULL);
        return;
    }
    arena_retain(export->arena);
    export->next = self->waiting;
    self->waiting = export;
}

static void take_turn(struct master *master, struct export *export)
{
    struct task *task = task_new(master, turn_done);
    struct turn *turn = task->data = NEW(task->arena, struct turn);
    *turn = (struct turn){ export, value_list(task->arena) };
    arena_keep(task->arena, export->arena);
    task->work = turn_work;
    workers_submit(master->compilers, task);
}

static int64_t tend(struct master *master)
{
    struct exports *self = master->service_state[SERVICE_EXPORTS];
    for (struct export **link = &self->waiting, *export; (export = *link);) {
        const struct client *client = export->client;
        if (client->fd >= 0 && client->sent < client->out.length) {
            link = &export->next;
            continue;
        }
        AUTO_ARENA struct arena *held = export->arena;
        *link = export->next;
        if (client->fd >= 0)
            take_turn(master, export);
    }
    return NEVER;
}

static int begin(struct master *master, const struct targeted_request *request, struct error *err)
{
    const struct shipment_order order = { request->nodes, request->count, map_get(request->body, "stock"),
                                          map_int(request->body, "ttl", SHARE_TTL) };
    if (share_check_ttl(order.ttl, err) < 0)
        return error_wrap(err, "--ttl");
    AUTO_ARENA struct arena *arena = arena_new();
    struct export *export = NEW(arena, struct export);
    *export = (struct export){ .arena = arena, .client = client_keep(arena, request->client) };
    export->shipment = shipment_new(arena, master, &order);
    take_turn(master, export);
    return 0;
}

int on_export(struct master *master, const struct peer *peer, const struct value *body, struct error *err)
{
    return map_text(body, "target") ? select_nodes(master, peer, body, true, begin)
                                    : error_set(err, "the request names no target");
}

static void exports_close(struct master *master)
{
    struct exports *self = master->service_state[SERVICE_EXPORTS];
    while (self && self->waiting) {
        AUTO_ARENA struct arena *held = self->waiting->arena;
        self->waiting = self->waiting->next;
    }
}

const struct service exports_service = { .size = sizeof(struct exports), .tend = tend, .close = exports_close };
