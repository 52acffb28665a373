#include "master/server/trunks.h"

#include "master/server/dispatch.h"
#include "master/server/routes.h"
#include "master/server/sessions.h"

struct member *route_relay(const struct fleet *fleet, const struct route *route)
{
    return route->relay ? table_get(&fleet->by_trunk, BYTES(route->relay)) : NULL;
}

static struct member *above(const struct fleet *fleet, const struct member *relay)
{
    return route_relay(fleet, &relay->link.route);
}

bool route_passes(const struct fleet *fleet, const struct route *route, const struct member *relay)
{
    for (const struct member *each = route_relay(fleet, route); each; each = above(fleet, each))
        if (each == relay)
            return true;
    return false;
}

struct member *route_barrier(const struct fleet *fleet, const struct route *route, const char *name)
{
    if (is_relay_name(name))
        return NULL;
    for (struct member *relay = route_relay(fleet, route); relay; relay = above(fleet, relay))
        if (!hostrange_has(&relay->relay->names, name))
            return relay;
    return NULL;
}

struct value *route_path(struct arena *arena, const struct fleet *fleet, const struct route *route)
{
    struct value *path = value_list(arena);
    for (const struct member *relay = route_relay(fleet, route); relay; relay = above(fleet, relay))
        list_insert(path, 0, value_string(arena, relay_name(relay)));
    return path;
}

static void flush_soon(struct master *master, struct member *relay)
{
    if (!relay->link.flush_due)
        buf_add(&master->due_trunks, &relay->link.number, sizeof relay->link.number);
    relay->link.flush_due = true;
}

static bool send_parcel(struct master *master, struct member *relay, const struct parcel *parcel)
{
    flush_soon(master, relay);
    return trunk_add(&relay->relay->trunk, parcel, 0);
}

bool route_send(struct master *master, const struct route *route, struct bytes frame)
{
    if (!route->relay)
        return listener_send(master->listener, route, frame);
    struct member *relay = route_relay(&master->fleet, route);
    return relay && send_parcel(master, relay, &(struct parcel){ PARCEL_FRAME, route->channel, .frame = frame });
}

void route_cut(struct master *master, const struct route *route)
{
    struct member *relay = route_relay(&master->fleet, route);
    if (relay)
        send_parcel(master, relay, &(struct parcel){ PARCEL_GONE, route->channel });
    else if (route->length)
        listener_cut(master->listener, route);
}

static void flush(struct master *master, struct member *relay)
{
    relay->link.flush_due = false;
    while (relay->link.number) {
        AUTO_ARENA struct arena *arena = arena_new();
        const struct value *body = trunk_next(&relay->relay->trunk, arena);
        if (!body)
            return;
        session_send(master, relay, MSG_BUNDLE_DOWN, body);
    }
}

/* A bundle for one relay is a parcel for the one above it, so the list grows while it is walked. */
void trunks_flush(struct master *master)
{
    struct buf *due = &master->due_trunks;
    for (size_t at = 0; at < due->length; at += sizeof(uint64_t)) {
        struct member *relay = table_get(&master->fleet.by_trunk, (struct bytes){ due->data + at, sizeof(uint64_t) });
        if (relay)
            flush(master, relay);
    }
    buf_truncate(due, 0);
}

static int take_parcel(struct master *master, struct member *relay, const struct parcel *parcel, struct error *err)
{
    struct arrival arrival = {
        .route = { .relay = relay->link.number, .channel = parcel->channel },
        .connection = relay->link.number << 32 | parcel->channel,
        .frame = parcel->frame,
    };
    if (parcel->kind == PARCEL_DOUBT) {
        session_doubt(master, arrival.connection);
    } else if (parcel->kind == PARCEL_GONE) {
        struct member *member = table_get(&master->fleet.by_connection, BYTES(arrival.connection));
        if (member)
            fleet_unlink(&master->fleet, member);
    } else if (parcel->kind == PARCEL_KNOCK && parcel->key) {
        AUTO_FREE char *from = xprintf("a host at relay %s", relay_name(relay));
        bool admitted = dispatch_knock(master, parcel->key, &arrival.route, from) == KNOCK_ADMIT;
        /* The relay waits for each answer for as long as its session lasts. */
        if (!send_parcel(master, relay, &(struct parcel){ admitted ? PARCEL_ADMIT : PARCEL_DENY, parcel->channel }))
            return error_set(err, "it does not take what is sent to it");
    } else if (parcel->kind == PARCEL_FRAME && parcel->key) {
        arrival.key = *parcel->key;
        dispatch_arrival(master, &arrival);
    } else {
        return error_set(err, "a bundle holds a parcel that makes no sense");
    }
    return 0;
}

int on_bundle(struct master *master, const struct peer *peer, const struct value *body, struct error *err)
{
    struct member *relay = peer->member;
    const uint64_t session = relay->link.number;
    const struct parcel *parcels;
    size_t count;
    if (trunk_take(&relay->relay->trunk, peer->arena, body, &parcels, &count, err) < 0)
        return -1;
    relay_counts_read(body, &relay->relay->counts);
    relay->last_seen = timestamp_of(clock_wall());
    flush_soon(master, relay);
    arena_keep(peer->arena, relay->arena);
    for (size_t i = 0; i < count && relay->link.number == session; i++)
        if (take_parcel(master, relay, &parcels[i], err) < 0)
            return -1;
    return 0;
}
