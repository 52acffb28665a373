/*
 * swarm.h - thousands of simulated agents in one thread, which speak the real protocol with real keys.
 *
 * They join, hold sessions, answer pings and jobs, verify each root, fetch objects and report. They do not decrypt
 * files, enforce anything or touch a disk, and all have one host's facts but for its name.
 */
#pragma once

#include "common/table.h"
#include "pki/token.h"
#include "proto/join.h"
#include "proto/message.h"
#include "proto/root.h"

enum phase {
    PHASE_AWAY,
    PHASE_KEYS,
    PHASE_VERDICT,
    PHASE_WELCOME,
    PHASE_GREETING,
    /* Online from here on */
    PHASE_IDLE,
    PHASE_HEARD,
    PHASE_CATALOG,
    PHASE_OBJECTS,
    PHASE_STORED,
};

enum fetching {
    FETCH_ALL,
    FETCH_SHARED, /* only what no other agent of the swarm has, as behind a relay's cache */
    FETCH_NONE,
};

struct drone {
    char name[32];
    struct key_pair box, curve;
    bool joined;
    enum phase phase;
    int64_t wake; /* when to dial, ask again, say ALIVE or give up */
    int64_t next_alive;
    bool told_to_wait; /* wake is the end of a RETRY */
    unsigned failures;
    struct nonce nonce;
    struct session session;

    void *socket;     /* its own connection, */
    uint32_t channel; /* or its number behind the swarm's relay */

    int64_t runs_owed, alives_owed;
    struct id next_job, job;
    bool running, changed;
    struct digest identity; /* of its root */
    struct id revision, catalog, run;
    struct sequence newest;
    struct buf parts;         /* the refs in its root */
    struct buf held, missing; /* names of objects */
    size_t awaited;
};

struct counts {
    int64_t online, runs, changed, objects, retries, refusals, reconnects, alives;
};

struct swarm;

/* How frames travel. */
struct wire {
    void (*dial)(struct swarm *swarm, struct drone *drone, const struct key_pair *curve);
    void (*hang_up)(struct swarm *swarm, struct drone *drone);
    bool (*send)(struct swarm *swarm, struct drone *drone, struct bytes frame);
    /* Hands what has come to drone_take. Returns at the deadline or once standard input is readable, at the latest. */
    void (*serve)(struct swarm *swarm, int64_t deadline);
};

struct swarm {
    struct token token;
    struct token_keys token_keys;
    struct key_list keys;
    struct buf signed_keys;
    const struct value *facts;
    struct id process;
    enum fetching fetching;
    struct arena *arena;
    struct table fetched;

    const struct wire *wire;
    void *wire_state;
    struct drone *drones;
    size_t count;
    struct counts counts;
};

void drone_take(struct swarm *swarm, struct drone *drone, struct bytes frame);
/* Does what is due, if anything is. */
void drone_tend(struct swarm *swarm, struct drone *drone);
/* Its connection has ended. It dials again as an agent would. */
void drone_lose(struct swarm *swarm, struct drone *drone);

/* A connection for each drone, to the token's first upstream. */
int wire_direct_open(struct swarm *swarm, struct error *err);
/* One connection for all: the swarm is a relay, and joins with that string. */
int wire_relayed_open(struct swarm *swarm, const char *state_dir, const char *join, const char *name,
                      struct error *err);
