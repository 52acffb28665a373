/* wire_relayed.c - the swarm as a relay: one real session, whose trunk carries all the drones' frames. */
#include "tests/bench/swarm.h"

#include "common/clock.h"
#include "common/daemon.h"
#include "proto/connect.h"
#include "proto/relay.h"
#include "proto/trunk.h"

#include <unistd.h>

struct relayed {
    struct enrolment enrolment;
    struct uplink uplink;
    struct connector connector;
    struct trunk trunk;
    int64_t next_alive;
};

/* A channel's number is its drone's, plus a multiple of the swarm's size that rises with each connection. */
static void dial(struct swarm *swarm, struct drone *drone, const struct key_pair *curve)
{
    struct relayed *self = swarm->wire_state;
    drone->channel = (drone->channel ? drone->channel : (uint32_t)(drone - swarm->drones)) + (uint32_t)swarm->count;
    drone->socket = (void *)&curve->public;
    trunk_add(&self->trunk, &(struct parcel){ PARCEL_KNOCK, drone->channel, &curve->public }, 0);
}

static void hang_up(struct swarm *swarm, struct drone *drone)
{
    struct relayed *self = swarm->wire_state;
    trunk_add(&self->trunk, &(struct parcel){ PARCEL_GONE, drone->channel }, 0);
    drone->socket = NULL;
}

static bool send_frame(struct swarm *swarm, struct drone *drone, struct bytes frame)
{
    struct relayed *self = swarm->wire_state;
    return uplink_is_open(&self->uplink) &&
           trunk_add(&self->trunk, &(struct parcel){ PARCEL_FRAME, drone->channel, drone->socket, frame }, 0);
}

static int receive(struct swarm *swarm, struct error *err)
{
    struct relayed *self = swarm->wire_state;
    AUTO_ARENA struct arena *arena = arena_new();
    const struct parcel *parcels = NULL;
    struct message message;
    size_t count = 0;
    int got = uplink_receive(&self->uplink, arena, &message, err);
    if (got > 0 && message.type == MSG_BUNDLE_DOWN &&
        trunk_take(&self->trunk, arena, message.body, &parcels, &count, err) < 0)
        return -1;
    for (const struct parcel *parcel = parcels; parcel < parcels + count; parcel++) {
        struct drone *drone = &swarm->drones[parcel->channel % swarm->count];
        if (parcel->kind == PARCEL_FRAME && drone->socket && drone->channel == parcel->channel)
            drone_take(swarm, drone, parcel->frame);
    }
    return got;
}

static int send_due(struct relayed *self, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    for (const struct value *body; (body = trunk_next(&self->trunk, arena));)
        if (uplink_send(&self->uplink, MSG_BUNDLE_UP, body, err) < 0)
            return -1;
    if (clock_steady() < self->next_alive)
        return 0;
    self->next_alive = clock_steady() + SECONDS(10);
    return uplink_send_alive(&self->uplink, err);
}

static int link_up(struct relayed *self, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    const struct value *heard;
    trunk_free(&self->trunk);
    return connector_connect(&self->connector, false, err) != 0 ? -1
                                                                : uplink_say_alive(&self->uplink, arena, &heard, err);
}

static void serve(struct swarm *swarm, int64_t deadline)
{
    struct relayed *self = swarm->wire_state;
    struct error err;
    if (!uplink_is_open(&self->uplink) && connector_is_due(&self->connector))
        connector_note(&self->connector, link_up(self, &err) < 0 ? &err : NULL);
    int got = uplink_is_open(&self->uplink) ? receive(swarm, &err) : 0;
    if (got < 0 || (uplink_is_open(&self->uplink) && send_due(self, &err) < 0)) {
        connector_complain(&self->connector, &err);
        uplink_close(&self->uplink);
        for (size_t i = 0; i < swarm->count; i++)
            drone_lose(swarm, &swarm->drones[i]);
    } else if (got == 0) {
        dialer_wait(self->uplink.dialer, &(struct pollfd){ STDIN_FILENO, POLLIN }, 1, deadline);
    }
}

static void describe(void *context, struct value *alive)
{
    (void)context;
    map_set_text(alive, "address", "127.0.0.1:1");
}

static void on_push(void *context, const struct message *message)
{
    struct relayed *self = context;
    self->next_alive = message->type == MSG_PROBE ? 0 : self->next_alive;
}

int wire_relayed_open(struct swarm *swarm, const char *state_dir, const char *join, const char *name, struct error *err)
{
    static const struct wire wire = { dial, hang_up, send_frame, serve };
    struct relayed *self = swarm->wire_state = NEW(swarm->arena, struct relayed);
    swarm->wire = &wire;
    self->uplink = (struct uplink){ &self->enrolment, -1, on_push, describe, self };
    self->connector = (struct connector){ &self->uplink, "relay" };
    int dir = state_dir_open(state_dir, "relay", err);
    if (dir < 0 || enrolment_open(dir, &self->enrolment, err) < 0 ||
        connector_init(&self->connector, swarm->arena, &(struct connect_settings){ join, name }, RELAY_PREFIX, err) <
            0 ||
        connector_adopt(&self->connector, state_dir, err) < 0)
        return -1;
    return link_up(self, err);
}
