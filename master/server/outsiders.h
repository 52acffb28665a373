/*
 * outsiders.h - keys that the master knows but does not serve: hosts that wait for approval, and keys that have died.
 *
 * All that one can do is ask where it stands. A dead key never lives again. A revoked one holds its name, and is kept
 * for as long as it does.
 */
#pragma once

#include "master/server/master.h"
#include "proto/join.h"

/* A host that asks to be a member, and what its token allows. */
struct application {
    struct enrollee host;
    bool may_replace;
    bool named; /* the token spells out its name */
};

struct outsider {
    struct arena *arena;
    struct application application;
    enum key_standing standing;
    int64_t since; /* the wall time at which it asked, or died */
    bool unsaved;  /* a write failed */
};

int outsiders_load(struct master *master, struct error *err);
void outsiders_free(struct fleet *fleet);

/* These three change only what is in memory. */
struct outsider *outsider_add(struct fleet *fleet, const struct application *application, enum key_standing standing);
void outsider_set_standing(struct fleet *fleet, struct outsider *outsider, enum key_standing standing);
void outsider_remove(struct fleet *fleet, struct outsider *outsider);

static inline struct outsider *outsider_find(const struct fleet *fleet, const struct public_key *curve)
{
    return table_get(&fleet->outsiders, BYTES(*curve));
}

static inline struct outsider *outsider_holding(const struct fleet *fleet, const char *name)
{
    return table_get(&fleet->revoked, bytes_of(name));
}

/* Adds the changes that store it in place of any node with its key, and returns its row. */
const struct value *outsider_store(struct task *task, const struct outsider *outsider);

/* Sends its standing, signed, in answer to the message that had that nonce. */
void outsider_tell(struct master *master, const struct outsider *outsider, const struct route *route,
                   const struct nonce *nonce);

/* Takes a frame that came under its key. */
void outsider_answer(struct master *master, const struct outsider *outsider, const struct arrival *arrival);

/* Forgets the keys that died before that wall time, and stores again those that are unsaved. */
void outsiders_sweep(struct master *master, int64_t before);

/* The done function of a task that has only outsider_store's changes, or part of one. */
void outsiders_stored(struct task *task);
