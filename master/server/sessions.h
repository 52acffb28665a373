/* sessions.h - which nodes are connected, and sending to them. */
#pragma once

#include "master/server/master.h"

/* The session that a HELLO on that route was offered, or NULL. */
struct session *session_offered(struct member *member, const struct route *route);

/* A frame has opened in that session, which now takes the place of the member's last. */
void session_begin(struct master *master, struct member *member, const struct arrival *arrival);

void send_plain(struct master *master, const struct route *route, enum message_type type, const struct value *body);

/* Sends in the member's session, if it has one. A message that cannot be queued ends the session. */
void session_send(struct master *master, struct member *member, enum message_type type, const struct value *body);

/* The two answers that any request may get. */
void session_refuse(struct master *master, struct member *member, const char *reason);
void session_defer(struct master *master, struct member *member, int64_t after, const char *reason);

/* What a task needs to answer a request later: the member, kept alive, and the session that it asked in. */
struct asker {
    struct member *member;
    uint64_t session;
};
struct asker asker_keep(struct arena *holder, struct member *member);

static inline bool asker_waits(struct asker asker)
{
    return asker.member->link.number == asker.session;
}

/* That connection may have ended: its node counts as offline until it answers a probe. */
void session_doubt(struct master *master, uint64_t connection);

/* Tells the agent, which then dials again. */
void session_end(struct master *master, struct member *member);

/* Ends the sessions of nodes that have fallen silent, and saves when the others were last seen. */
void sessions_sweep(struct master *master);
