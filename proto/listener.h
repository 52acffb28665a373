/*
 * listener.h - the one port: a ROUTER with CURVE, and the ZAP handler that guards it.
 *
 * It belongs to one thread, and none of its calls block but listener_wait.
 */
#pragma once

#include "pki/keys.h"
#include "proto/address.h"

#include <poll.h>

struct listener;

/* Where to send an answer. It is an address that may change hands, never an identity. */
struct route {
    uint8_t length;
    uint8_t id[16];
};

static inline bool route_equal(const struct route *a, const struct route *b)
{
    return a->length == b->length && memcmp(a->id, b->id, a->length) == 0;
}

struct arrival {
    struct public_key key; /* the CURVE key that the handshake proved */
    struct route route;
    int connection;     /* as listener_next_hangup will name it */
    struct bytes frame; /* until the next call */
};

/* Asked once for each handshake. A connection is never asked about again, so look the key up on every frame too. */
typedef bool admission(void *context, const struct public_key *key, const char *peer_address);

/* Port 0 takes a free one, and *address is changed to say which. */
int listener_open(struct address *address, const struct key_pair *curve, admission *admit, void *context,
                  struct listener **out, struct error *err);
void listener_close(struct listener **listener);

/* Waits for frames, hang-ups, fds or the deadline, and answers handshakes. */
void listener_wait(struct listener *listener, struct pollfd *fds, size_t fd_count, int64_t deadline);

bool listener_receive(struct listener *listener, struct arrival *out);

/* A connection that ended. Numbers are reused and this races with frames, so it is only a hint. */
bool listener_next_hangup(struct listener *listener, int *connection);

/* False if the peer is gone or too far behind. True means no more than "queued". */
bool listener_send(struct listener *listener, const struct route *route, struct bytes frame);
