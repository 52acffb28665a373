/* relay.c - the relay's loop, and its link to the master. It blocks only while it has no link and dials. */
#include "master/relay/relay.h"

#include "common/clock.h"
#include "master/relay/channels.h"
#include "master/relay/wishes.h"

enum { MESSAGES_PER_TURN = 64 };

#define SWEEP_INTERVAL MINUTES(1)
#define CHANNEL_LIFE (KEEP_ALIVE * 3)

void relay_describe(void *context, struct value *alive)
{
    const struct relay *relay = context;
    map_set_text(alive, "address", relay->advertised.text);
}

void relay_on_push(void *context, const struct message *message)
{
    struct relay *relay = context;
    if (message->type == MSG_PROBE)
        relay->alive_sent = 0;
}

/* Every session behind the relay ends with its own. Its peers are told at once, so that they can try another way. */
static void lose_link(struct relay *relay, const struct error *err)
{
    connector_complain(&relay->connector, err);
    uplink_close(&relay->uplink);
    relay->linked = false;
    channels_reset_idle(relay, NEVER);
    wishes_clear(&relay->wishes);
    trunk_free(&relay->trunk);
}

int relay_listen(struct relay *relay, struct error *err)
{
    listener_close(&relay->listener);
    relay->listening_as = relay->enrolment.curve.public;
    return port_open(&relay->port, &relay->enrolment.curve, &relay->listener, err);
}

static int dial(struct relay *relay, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    const struct value *heard;
    int result = connector_connect(&relay->connector, true, err);
    if (result == CONNECT_REFUSED)
        return -1;
    /* A new token makes a relay whose key is dead join with new ones. */
    if (!key_equal(&relay->listening_as, &relay->enrolment.curve.public) && relay_listen(relay, err) < 0)
        return -1;
    relay->linked = result == 0 && uplink_say_alive(&relay->uplink, arena, &heard, err) == 0;
    relay->alive_sent = clock_steady();
    connector_note(&relay->connector, relay->linked ? NULL : err);
    return 0;
}

static int take_message(struct relay *relay, struct arena *arena, const struct message *message, struct error *err)
{
    const struct parcel *parcels;
    size_t count;
    if (message->type == MSG_OBJECT)
        return wishes_take_object(relay, message->body, err);
    if (message->type != MSG_BUNDLE_DOWN && message->type != MSG_HEARD)
        return error_set(err, "it sent %s out of turn", message_specs[message->type].name);
    relay->uplink.last_heard = clock_steady();
    if (message->type == MSG_HEARD)
        return 0;
    if (trunk_take(&relay->trunk, arena, message->body, &parcels, &count, err) < 0)
        return -1;
    for (size_t i = 0; i < count; i++)
        channels_take(relay, &parcels[i]);
    return 0;
}

static int receive(struct relay *relay, struct error *err)
{
    for (int i = 0; i < MESSAGES_PER_TURN; i++) {
        AUTO_ARENA struct arena *arena = arena_new();
        struct message message;
        int got = uplink_receive(&relay->uplink, arena, &message, err);
        if (got <= 0)
            return got;
        if (take_message(relay, arena, &message, err) < 0)
            return uplink_fail(&relay->uplink, err);
    }
    return 0;
}

static int send_bundles(struct relay *relay, struct error *err)
{
    const struct relay_counts counts = { relay->wishes.hits, relay->wishes.misses, relay->shelf.size };
    for (;;) {
        AUTO_ARENA struct arena *arena = arena_new();
        struct value *body = trunk_next(&relay->trunk, arena);
        if (!body)
            return 0;
        relay_counts_write(&counts, body);
        if (uplink_send(&relay->uplink, MSG_BUNDLE_UP, body, err) < 0)
            return -1;
    }
}

static int keep_alive(struct relay *relay, struct error *err)
{
    const int64_t now = clock_steady();
    if (now - relay->uplink.last_heard > RELAY_SILENCE_LIMIT) {
        error_set(err, "no answer");
        return uplink_fail(&relay->uplink, err);
    }
    if (relay->alive_sent && now < relay->alive_sent + RELAY_KEEP_ALIVE)
        return 0;
    relay->alive_sent = now;
    return uplink_send_alive(&relay->uplink, err);
}

static int64_t next_wake(const struct relay *relay)
{
    if (!relay->linked)
        return relay->connector.connected ? 0 : relay->connector.next_attempt;
    return MIN(trunk_due(&relay->trunk), relay->alive_sent + RELAY_KEEP_ALIVE);
}

int relay_serve(struct relay *relay, struct error *err)
{
    struct pollfd stop = { relay->uplink.stop_fd, POLLIN };
    for (int64_t next_sweep = 0; !stop.revents;) {
        if (!relay->linked && connector_is_due(&relay->connector) && dial(relay, err) < 0)
            return -1;
        channels_serve(relay);
        if (clock_steady() >= next_sweep) {
            channels_reset_idle(relay, clock_steady() - CHANNEL_LIFE);
            next_sweep = clock_steady() + SWEEP_INTERVAL;
        }
        if (relay->linked && (receive(relay, err) < 0 || wishes_ask(relay, err) < 0 || send_bundles(relay, err) < 0 ||
                              keep_alive(relay, err) < 0))
            lose_link(relay, err);
        outbox_sweep(&relay->outbox);
        listener_wait(relay->listener, relay->uplink.dialer, &stop, 1, next_wake(relay));
    }
    return 0;
}
