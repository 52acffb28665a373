#include "master/server/sessions.h"

#include "master/server/records.h"
#include "master/server/twins.h"

#include <stdio.h>

#define SILENCE_LIMIT (KEEP_ALIVE * 5 / 2)

void send_plain(struct master *master, const struct route *route, enum message_type type, const struct value *body)
{
    AUTO_BUF struct buf frame = { 0 };
    struct error err;
    if (message_write(type, body, NULL, &frame, &err) < 0)
        log_error(&err);
    else
        listener_send(master->listener, route, buf_bytes(&frame));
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
    else if (!listener_send(master->listener, &link->route, buf_bytes(&frame)))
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

void session_doubt(struct master *master, int connection)
{
    struct member *member = table_get(&master->fleet.by_connection, BYTES(connection));
    if (!member)
        return;
    member->link.doubted = true;
    session_send(master, member, MSG_PROBE, NULL);
}

int on_hello(struct master *master, const struct peer *peer, const struct value *body, struct error *err)
{
    struct member *member = peer->member;
    struct link *link = &member->link;
    struct session_nonces nonces;
    if (!map_fixed(body, "nonce", &nonces.agent, sizeof nonces.agent))
        return error_set(err, "HELLO has no nonce");
    random_fill(&nonces.master, sizeof nonces.master);
    twins_note_hello(member, &peer->arrival->route);
    fleet_unlink(&master->fleet, member);
    if (session_start(&link->session, SIDE_MASTER, &master->keys.box, &member->box, &nonces, err) < 0)
        return -1;
    link->number = ++master->sessions;
    link->route = peer->arrival->route;
    link->connection = peer->arrival->connection;
    link->last_heard = clock_steady();
    session_doubt(master, link->connection); /* whoever had this number before */
    table_put(&master->fleet.by_connection, BYTES(link->connection), member);

    struct value *welcome = value_map(peer->arena);
    map_set_binary(welcome, "nonce", BYTES(nonces.master));
    map_set_binary(welcome, "keys", buf_bytes(&master->keys.signed_list));
    send_plain(master, &link->route, MSG_WELCOME, welcome);
    return 0;
}

void session_end(struct master *master, struct member *member)
{
    if (member->link.number)
        send_plain(master, &member->link.route, MSG_RESET, NULL);
    fleet_unlink(&master->fleet, member);
}

void sessions_sweep(struct master *master)
{
    int64_t now = clock_steady();
    FOR_EACH_IN_TABLE(struct member, member, &master->fleet.by_name) {
        member_save(master, member);
        if (member->link.number && now - member->link.last_heard > SILENCE_LIMIT)
            session_end(master, member);
        else if (member->link.doubted)
            session_send(master, member, MSG_PROBE, NULL);
    }
}
