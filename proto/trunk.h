/*
 * trunk.h - the frames of all a relay's peers, carried in the relay's own session with the master.
 *
 * Parcels travel in bundles. A session does not survive a lost frame, and a socket's queue is short, so only so many
 * bundles may be on their way at once. What is added meanwhile makes the next ones larger.
 */
#pragma once

#include "pki/keys.h"
#include "proto/message.h"

/* The numbers are part of the protocol. */
enum parcel_kind {
    PARCEL_FRAME = 1, /* either way; on the way up, with the key of its sender */
    PARCEL_KNOCK,     /* up: may this key connect? The channel only names the question */
    PARCEL_ADMIT,     /* down */
    PARCEL_DENY,      /* down */
    PARCEL_DOUBT,     /* up: the channel's connection may have ended */
    PARCEL_GONE,      /* up: it has. Down: end it */
};

struct parcel {
    enum parcel_kind kind;
    uint32_t channel;             /* the relay's number for one connection */
    const struct public_key *key; /* or NULL */
    struct bytes frame;
};

/* Start with { 0 }, anew for each session. */
struct trunk {
    struct bundle *first, *last;
    size_t waiting;         /* bytes */
    int64_t due;            /* when the first parcel that waits must leave */
    int64_t sent, acked;    /* how far this end has sent, and how far the other has taken it */
    int64_t taken, claimed; /* how far this end has taken, and how far it has said so */
};

void trunk_free(struct trunk *trunk);

/* Copies the parcel, which may wait delay milliseconds for company. False if it is too large, or too much waits. */
bool trunk_add(struct trunk *trunk, const struct parcel *parcel, int64_t delay);

/* When trunk_next will have something, unless a bundle comes first. */
int64_t trunk_due(const struct trunk *trunk);

/* The body of the next bundle, which must then be sent; NULL if none is due. */
struct value *trunk_next(struct trunk *trunk, struct arena *arena);

/* Takes the body of a bundle that came. The parcels point into it. */
int trunk_take(struct trunk *trunk, struct arena *arena, const struct value *body, const struct parcel **parcels,
               size_t *count, struct error *err);
