/*
 * listener.h - the one port: a ROUTER with CURVE, and the ZAP handler that guards it.
 *
 * It belongs to one thread, and none of its calls block but listener_wait.
 */
#pragma once

#include "proto/dialer.h"

#include <stdatomic.h>

struct listener;

/* Where to send an answer. It is an address that may change hands, never an identity. */
struct route {
    uint8_t length;
    uint8_t id[16];
    int fd;
    /* In place of those, for a peer behind a relay: */
    uint64_t relay; /* the number of that relay's session */
    uint32_t channel;
};

static inline struct bytes route_bytes(const struct route *route)
{
    return (struct bytes){ (const char *)route->id, route->length };
}

static inline bool route_is_set(const struct route *route)
{
    return route->length || route->relay;
}

static inline bool route_equal(const struct route *a, const struct route *b)
{
    return bytes_equal(route_bytes(a), route_bytes(b)) && a->relay == b->relay && a->channel == b->channel;
}

struct arrival {
    struct public_key key; /* the CURVE key that the handshake proved */
    struct route route;
    uint64_t connection; /* as listener_next_hangup will name it */
    struct bytes frame;  /* until the next call */
};

/* A handshake that waits for an answer. A connection is never asked about again, so look up each frame's key too. */
struct knock {
    struct public_key key;
    char address[64];
    struct route ticket;
    char id[64];
};

enum knock_answer { KNOCK_ADMIT, KNOCK_DENY, KNOCK_NOT_NOW };

/* Port 0 takes a free one, and *address is changed to say which. */
int listener_open(struct address *address, const struct key_pair *curve, struct listener **out, struct error *err);
void listener_close(struct listener **listener);

/* Waits for knocks, frames, hang-ups, fds or the deadline; and for the dialer too, unless it is NULL. */
void listener_wait(struct listener *listener, struct dialer *dialer, struct pollfd *fds, size_t fd_count,
                   int64_t deadline);

/* Each knock gets one answer, at any time and in any order. */
bool listener_next_knock(struct listener *listener, struct knock *out);
void listener_answer(struct listener *listener, const struct knock *knock, enum knock_answer answer);

bool listener_receive(struct listener *listener, struct arrival *out);

/* A connection that ended. Numbers are reused and this races with frames, so it is only a hint. */
bool listener_next_hangup(struct listener *listener, uint64_t *connection);

/* Ends the connection that a frame came by, if it is still there. */
void listener_cut(struct listener *listener, const struct route *route);

/* False if the peer is gone or too far behind. True means no more than "queued". */
bool listener_send(struct listener *listener, const struct route *route, struct bytes frame);

/* A frame that waits in many peers' queues, but in memory once. Leave it be until queued is 0. */
struct shared_frame {
    struct buf bytes;
    atomic_size_t queued;
};
bool listener_send_shared(struct listener *listener, const struct route *route, struct shared_frame *frame);

/* A daemon's --listen and --advertise, from the options to the open port. */
struct port {
    struct address listen, advertised;
};
/* advertise may be NULL. */
int port_parse(const char *listen, const char *advertise, struct port *out, struct error *err);
/* Opens the listener, and fills in what the options left open. */
int port_open(struct port *port, const struct key_pair *curve, struct listener **out, struct error *err);
