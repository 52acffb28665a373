/*
 * relay.h - all that a relay knows. It has one thread.
 *
 * It reads only the requests for objects, FETCH and WANT. All else goes up and down the trunk as it came.
 */
#pragma once

#include "common/log.h"
#include "master/relay/outbox.h"
#include "master/relay/shelf.h"
#include "proto/allowance.h"
#include "proto/connect.h"
#include "proto/listener.h"
#include "proto/relay.h"
#include "proto/trunk.h"

/* One connection from below: an agent, a relay or a host that is joining. */
struct channel {
    uint32_t number;
    struct route route;
    struct public_key key;
    uint64_t connection;
    int64_t last_used;
    size_t awaited; /* objects */
    bool trunk;     /* the master treats it as a relay's, which carries many nodes and has no allowance */
};

struct channels {
    struct table by_number, by_route, by_connection;
    uint32_t last_number;
};

/* Handshakes that wait for the master's word, by the number of the question. */
enum { MAX_KNOCKS = 4096 };
struct knocks {
    struct pending_knock {
        uint32_t number; /* 0 in a free slot */
        struct knock knock;
    } slots[MAX_KNOCKS];
    uint32_t last_number;
};

/* Objects that peers wait for. */
struct wishes {
    struct table by_name;
    struct wish *first, *last; /* those that upstream has not been asked for */
    size_t asked;
    int64_t deadline;     /* for the next answer, while any is asked for */
    int64_t hits, misses; /* objects given out without crossing the link, and objects that crossed it */
};

struct relay {
    struct address_text advertised;
    int state_dir;

    struct enrolment enrolment;
    struct uplink uplink;
    struct connector connector;
    bool linked;        /* the uplink has a session that the master has answered in */
    int64_t alive_sent; /* when it last asked the master for a sign of life */
    struct trunk trunk;

    struct port port;
    struct listener *listener;
    struct public_key listening_as;
    struct channels channels;
    struct allowances allowances;
    struct knocks knocks;
    struct wishes wishes;
    struct shelf shelf;
    struct outbox outbox;
    struct log_limit warnings;
};

/* For the uplink. */
void relay_describe(void *context, struct value *alive);
void relay_on_push(void *context, const struct message *message);

/* Opens the port, under the enrolment's CURVE key. */
int relay_listen(struct relay *relay, struct error *err);

/* Serves until the uplink's stop_fd is readable. Fails only if the master refuses this relay for good. */
int relay_serve(struct relay *relay, struct error *err);
