/* fleet.h - the enrolled nodes and relays, as the network thread knows them. */
#pragma once

#include "common/clock.h"
#include "common/hostrange.h"
#include "common/table.h"
#include "master/data/node.h"
#include "master/store/store.h"
#include "pki/random.h"
#include "pki/session.h"
#include "pki/token.h"
#include "proto/listener.h"
#include "proto/package.h"
#include "proto/relay.h"
#include "proto/trunk.h"

/* A host, and what it is granted. The tags are lists of names. */
struct enrollee {
    const char *name;
    struct public_key box, curve;
    const struct value *token_tags, *added_tags; /* the latter by 'reeve node tag' */
    int64_t ephemeral;                           /* it is removed after being away this long; 0 for never */
    const char *scope;                           /* of a relay: the names that it may carry. NULL for a node */
};

/* With the columns that the tables node and outsider share. The first gives a copy, and the second borrows from row. */
struct value *enrollee_to_row(struct arena *arena, const struct enrollee *enrollee);
int enrollee_from_row(struct arena *arena, const struct value *row, struct enrollee *out, struct error *err);

/* What a compile needs to know of a node. It never changes: it is replaced, and lasts while a task keeps its arena. */
struct profile {
    struct arena *arena;
    struct arena *facts_arena; /* shared with the profiles before and after it, until the facts change */
    struct node_input input;
    const struct value *token_tags, *added_tags; /* input.tags is both */
    struct digest facts_digest;
};

/* All that a catalog was made from, but for the node's profile. Zero holds for no edition. */
struct footing {
    struct id revision;
    bool reads_roster;
    struct digest peers;
};

/* What lasts as long as one session. All zero without one. */
struct link {
    uint64_t number; /* tells this session from the node's earlier ones */
    struct route route;
    uint64_t connection;
    struct session session;
    bool greeted;   /* the agent has proved its box key */
    bool doubted;   /* a hang-up was seen that may have been this connection's */
    bool flush_due; /* of a relay: it is in master->due_trunks */
    int64_t last_heard;
    struct arena *offer_arena; /* the catalog whose objects it may fetch */
    const struct package *offer;
};

/* A session offered in answer to a HELLO. Anyone on the way can say that, so it ends no other until it is used. */
struct overture {
    struct overture *next;
    struct route route;
    struct session session;
    int64_t made;
};

/* What only a relay has. */
struct relay_post {
    const char *scope;
    struct hostrange names;
    char address[ADDRESS_SIZE]; /* that it advertises; empty until it has connected */
    struct relay_counts counts;
    int64_t faults; /* frames that it passed on and that were refused, since the master started */
    struct trunk trunk;
};

/* What tells that two hosts have the same key; see twins.h. */
struct sightings {
    struct id processes[4]; /* the agents that last began a session, the latest first */
    struct route displaced; /* of the session that the present one ended */
    int64_t twice;          /* the wall time when two were last seen, or 0 */
    int64_t next_warning;
};

/* One that was removed stays readable, with no session, for as long as its arena is kept. */
struct member {
    struct arena *arena;
    const char *name;
    struct public_key box, curve;
    struct timestamp enrolled, last_seen, last_run; /* empty for "never" */
    bool admitted;                                  /* its enrolment is on disk, and it has not been removed since */
    int64_t ephemeral;
    int64_t away_since; /* counts only while it has no session */
    struct sightings sightings;
    const struct profile *profile;
    struct digest stored_tags; /* the digest of those in the database */
    char version[32], status[16], revision[17];
    struct id catalog; /* that it last ran */
    bool jobs_only;    /* its agent was given --interval off */
    struct link link;
    struct overture *overtures;      /* the latest first */
    struct relay_post *relay;        /* NULL for a node */
    bool pulling, reporting, saving; /* one of each at a time, so that a node cannot pile up work */
    bool seen_unsaved, facts_unsaved;
    int64_t reports_paid; /* see allowance.h */
    struct route fetcher; /* the one connection on which objects may be waiting for it */
    struct {
        struct footing footing; /* while it holds, a pull gives this root */
        struct digest identity;
    } served;
};

struct fleet {
    struct table by_name, relays;         /* nodes and relays, by name */
    struct table by_curve, by_connection; /* both */
    struct table by_trunk;                /* relays, by the number of their session */
    struct table labels;                  /* see labels.h; members and revoked keys hold theirs */
    struct table outsiders, revoked;      /* see outsiders.h; by CURVE key and by name */
};

int fleet_load(struct fleet *fleet, struct store *store, struct error *err);
void fleet_free(struct fleet *fleet);

struct member *fleet_add(struct fleet *fleet, const struct enrollee *enrollee);
void fleet_remove(struct fleet *fleet, struct member *member);

static inline struct member *fleet_find(const struct fleet *fleet, const char *name)
{
    return table_get(is_relay_name(name) ? &fleet->relays : &fleet->by_name, bytes_of(name));
}

/* As operators write it: without its prefix. */
static inline const char *relay_name(const struct member *relay)
{
    return bare_name(relay->name);
}

/* It borrows from the member's present profile. */
struct enrollee member_enrollee(const struct member *member);

/* Each gives the member a new profile. Facts must be a MessagePack map. Pins are a map, or NULL for none. */
int member_set_facts(struct member *member, struct bytes packed, struct error *err);
void member_set_pins(struct member *member, const struct value *pins);
void member_set_tags(struct member *member, const struct value *token_tags, const struct value *added_tags);
/* A list of the names of the relays that it is behind, the master's own neighbour first. */
void member_set_relays(struct member *member, const struct value *relays);

/* Forgets *from and all after it. */
void overtures_drop(struct overture **from);

/* Forgets its session and all that goes with it: for a relay, the sessions behind it too. */
void fleet_unlink(struct fleet *fleet, struct member *member);

static inline bool member_online(const struct member *member)
{
    return member->link.greeted && !member->link.doubted;
}

/* A map with "node" and "now", to which a statement's other parameters can be added. */
struct value *member_parameters(struct arena *arena, const struct member *member);
