#include "master/server/sessions.h"

#include "master/server/presence.h"
#include "master/server/routes.h"
#include "master/server/trunks.h"
#include "master/server/twins.h"

#define SILENCE_LIMIT (KEEP_ALIVE * 5 / 2)
#define OVERTURE_LIFE SECONDS(30)
enum { MAX_OVERTURES = 4 };

void send_plain(struct master *master, const struct route *route, enum message_type type, const struct value *body)
{
    AUTO_BUF struct buf frame = { 0 };
    struct error err;
    if (message_write(type, body, NULL, &frame, &err) < 0)
        log_error(&err);
    else
        route_send(master, route, buf_bytes(&frame));
}

void session_send(struct master *master, struct member *member, enum message_type type, const struct value *body)
{
    AUTO_BUF struct buf frame = { 0 };
    struct link *link = &member->link;
    struct error err;
    if (!link->number)
        return;
    if (message_write(type, body, &link->session, &frame, &err) < 0)
        session_refuse(master, member, err.message);
    else if (!route_send(master, &link->route, buf_bytes(&frame)))
        fleet_unlink(&master->fleet, member);
}

void session_refuse(struct master *master, struct member *member, const char *reason)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct value *body = value_map(arena);
    map_set_text(body, "reason", reason);
    session_send(master, member, MSG_REFUSED, body);
}

void session_defer(struct master *master, struct member *member, int64_t after, const char *reason)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct value *body = value_map(arena);
    map_set_int(body, "after", after);
    map_set_text(body, "reason", reason);
    session_send(master, member, MSG_RETRY, body);
}

struct asker asker_keep(struct arena *holder, struct member *member)
{
    arena_keep(holder, member->arena);
    return (struct asker){ member, member->link.number };
}

void session_doubt(struct master *master, uint64_t connection)
{
    struct member *member = table_get(&master->fleet.by_connection, BYTES(connection));
    if (!member)
        return;
    member->link.doubted = true;
    session_send(master, member, MSG_PROBE, NULL);
}

/* Each way to the master has one place, so that a relay cannot crowd out what comes by another. */
static bool gives_way(const struct fleet *fleet, const struct overture *old, const struct overture *draft)
{
    return old->route.relay == draft->route.relay || (old->route.relay && !route_relay(fleet, &old->route));
}

static void add_overture(const struct fleet *fleet, struct member *member, const struct overture *draft)
{
    struct overture **link = &member->overtures;
    for (size_t kept = 1; *link && kept < MAX_OVERTURES && !gives_way(fleet, *link, draft); kept++)
        link = &(*link)->next;
    struct overture *overture = *link ? *link : xalloc(sizeof(*overture));
    *link = overture->next;
    *overture = *draft;
    overture->next = member->overtures;
    member->overtures = overture;
}

int on_hello(struct master *master, const struct peer *peer, const struct value *body, struct error *err)
{
    struct overture overture = { .route = peer->arrival->route, .made = clock_steady() };
    struct session_nonces nonces;
    if (!map_fixed(body, "nonce", &nonces.agent, sizeof nonces.agent))
        return error_set(err, "HELLO has no nonce");
    random_fill(&nonces.master, sizeof nonces.master);
    if (session_start(&overture.session, SIDE_MASTER, &master->keys.box, &peer->member->box, &nonces, err) < 0)
        return -1;
    add_overture(&master->fleet, peer->member, &overture);
    explicit_bzero(&overture.session, sizeof overture.session);

    struct value *welcome = value_map(peer->arena);
    map_set_binary(welcome, "nonce", BYTES(nonces.master));
    map_set_binary(welcome, "keys", buf_bytes(&master->keys.signed_list));
    send_plain(master, &overture.route, MSG_WELCOME, welcome);
    return 0;
}

struct session *session_offered(struct member *member, const struct route *route)
{
    for (struct overture *overture = member->overtures; overture; overture = overture->next)
        if (route_equal(&overture->route, route))
            return &overture->session;
    return NULL;
}

void session_begin(struct master *master, struct member *member, const struct arrival *arrival)
{
    struct link *link = &member->link;
    twins_note_displacement(member, &arrival->route);
    fleet_unlink(&master->fleet, member);
    *link = (struct link){ ++master->sessions, arrival->route, arrival->connection,
                           *session_offered(member, &arrival->route) };
    overtures_drop(&member->overtures);
    session_doubt(master, link->connection); /* whoever had this number before */
    table_put(&master->fleet.by_connection, BYTES(link->connection), member);
    if (member->relay)
        table_put(&master->fleet.by_trunk, BYTES(link->number), member);
}

void session_end(struct master *master, struct member *member)
{
    if (member->link.number)
        send_plain(master, &member->link.route, MSG_RESET, NULL);
    overtures_drop(&member->overtures);
    fleet_unlink(&master->fleet, member);
}

void sessions_sweep(struct master *master)
{
    int64_t now = clock_steady();
    FOR_EACH_IN_TABLE(struct member, member, &master->fleet.by_curve) {
        member_save(master, member);
        if (member->overtures && now - member->overtures->made > OVERTURE_LIFE)
            overtures_drop(&member->overtures);
        if (member->link.number &&
            now - member->link.last_heard > (member->relay ? RELAY_SILENCE_LIMIT : SILENCE_LIMIT))
            session_end(master, member);
        else if (member->link.doubted)
            session_send(master, member, MSG_PROBE, NULL);
    }
}
