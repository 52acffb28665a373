/* fleet.h - the enrolled nodes, as the network thread knows them. */
#pragma once

#include "common/clock.h"
#include "common/table.h"
#include "master/data/node.h"
#include "master/store/store.h"
#include "pki/random.h"
#include "pki/session.h"
#include "proto/listener.h"
#include "proto/package.h"

/* What a compile needs to know of a node. It never changes: it is replaced, and lasts while a task keeps its arena. */
struct profile {
    struct arena *arena;
    struct node_input input;
    struct digest facts_digest;
};

/* What lasts as long as one session. All zero without one. */
struct link {
    uint64_t number; /* tells this session from the node's earlier ones */
    struct route route;
    int connection;
    struct session session;
    bool greeted; /* the agent has proved its box key */
    bool doubted; /* a hang-up was seen that may have been this connection's */
    int64_t last_heard;
    struct arena *offer_arena; /* the catalog whose objects it may fetch */
    const struct package *offer;
};

struct member {
    struct arena *arena;
    const char *name;
    struct public_key box, curve;
    struct timestamp enrolled, last_seen, last_run; /* empty for "never" */
    bool admitted;                                  /* its enrolment is on disk, and it has not been removed since */
    const struct profile *profile;
    struct digest stored_tags; /* the digest of those in the database */
    char version[32], status[16], revision[17];
    struct id catalog; /* that it last ran */
    bool jobs_only;    /* its agent was given --interval off */
    struct link link;
    bool pulling, reporting, saving; /* one of each at a time, so that a node cannot pile up work */
    bool seen_unsaved, facts_unsaved;
    struct {
        uint64_t edition; /* a pull in this edition gives this root */
        struct digest identity;
    } served;
};

struct fleet {
    struct table by_name, by_curve, by_connection;
};

int fleet_load(struct fleet *fleet, struct store *store, struct error *err);
void fleet_free(struct fleet *fleet);

/* tags is a list of names. */
struct member *fleet_add(struct fleet *fleet, const char *name, const struct public_key *box,
                         const struct public_key *curve, const struct value *tags);
void fleet_remove(struct fleet *fleet, struct member *member);

static inline struct member *fleet_find(const struct fleet *fleet, const char *name)
{
    return table_get(&fleet->by_name, bytes_of(name));
}

/* Each gives the member a new profile. Facts must be a MessagePack map. Pins are a map, or NULL for none. */
int member_set_facts(struct member *member, struct bytes packed, struct error *err);
void member_set_pins(struct member *member, const struct value *pins);

/* Forgets its session and all that goes with it. */
void fleet_unlink(struct fleet *fleet, struct member *member);

static inline bool member_online(const struct member *member)
{
    return member->link.greeted && !member->link.doubted;
}

/* A map with "node" and "now", to which a statement's other parameters can be added. */
struct value *member_parameters(struct arena *arena, const struct member *member);
