/*
 * message.h - frames, and the one gate that every received frame passes.
 *
 * A frame is the protocol version, the message's number and a MessagePack map, which may be boxed.
 */
#pragma once

#include "common/value.h"
#include "pki/session.h"

#define PROTOCOL_VERSION 1
#define FRAME_HEADER 2

/* The largest message on the network. It has room for an agent's largest, wrapped by each tier of relays. */
#define BUNDLE_LIMIT (MIB(4) + KIB(16))
#define NETWORK_FRAME_LIMIT (BUNDLE_LIMIT + FRAME_HEADER + SESSION_OVERHEAD)

/* How many objects one FETCH may name. */
#define FETCH_BATCH 16

/* An idle agent sends ALIVE this often, in milliseconds. */
#define KEEP_ALIVE 60000

/* It follows from the key or the credentials that a frame came with, never from the frame. */
enum role {
    ROLE_JOINING,
    ROLE_AGENT,
    ROLE_RELAY,
    ROLE_ENROLLED, /* only in the table: an agent or a relay */
    ROLE_MASTER,
    ROLE_OPERATOR,
    ROLE_VIEWER, /* an operator may send all that a viewer may */
    ROLE_COUNT,
};

static inline bool role_covers(enum role role, enum role sender)
{
    if (sender == ROLE_ENROLLED)
        return role == ROLE_AGENT || role == ROLE_RELAY;
    return role == sender || (role == ROLE_OPERATOR && sender == ROLE_VIEWER);
}

enum message_type {
#define MESSAGE(name, number, sender, wrapping, limit) MSG_##name = (number),
#include "proto/messages.def"
#undef MESSAGE
    MSG_COUNT,
};

struct message_spec {
    const char *name; /* NULL for a number that is not in use */
    enum role sender;
    enum { PLAIN, BOXED } wrapping;
    size_t limit;
};
extern const struct message_spec message_specs[MSG_COUNT];

struct message {
    enum message_type type;
    const struct value *body; /* a map */
};

/* Adds the frame to out. A NULL body is an empty map. session may be NULL for a plain message. */
int message_write(enum message_type type, const struct value *body, struct session *session, struct buf *out,
                  struct error *err);

/* Refuses what sender may not send, what is too large, and what does not open in session, which may be NULL. */
int message_read(struct arena *arena, struct bytes frame, enum role sender, struct session *session,
                 struct message *out, struct error *err);

/* What a frame says that it is, which nothing has checked. */
static inline enum message_type frame_type(struct bytes frame)
{
    return frame.length < FRAME_HEADER ? MSG_COUNT : (enum message_type)(uint8_t)frame.data[1];
}
