/* invitations.h - the master's halves of join tokens. Each is kept for a while after it has died. */
#pragma once

#include "common/hostrange.h"
#include "master/server/master.h"

struct invitation {
    struct arena *arena;
    struct public_key curve, proof;
    const char *name; /* globs and ranges, or NULL */
    const struct hostrange *names;
    const struct value *tags;
    bool approve, may_replace;
    int64_t ephemeral;
    const char *scope; /* it enrols relays with this scope, or if NULL nodes */
    int64_t uses, used;
    int64_t created, expires, last_used; /* wall times; withdrawing it makes it expire */
    const char *withdrawn;               /* "revoked", "voided" or NULL */
    const char *creator;
};

int invitations_load(struct master *master, struct error *err);
void invitations_free(struct master *master);

/* row is one of the token table. */
int invitation_add(struct master *master, const struct value *row, const struct value *tags, struct error *err);

/* The wall time, or NEVER while it is live. */
int64_t invitation_died(const struct invitation *invitation);

/* Why it lets no more hosts in, or NULL while it is live. */
const char *invitation_refusal(const struct invitation *invitation);

/* Takes a use now, and on disk with the task, which keeps the invitation. If that fails, count `used` down again. */
void invitation_spend(struct invitation *invitation, struct task *task);

/* It dies now, whatever becomes of the task. */
void invitation_revoke(struct invitation *invitation, struct task *task);

/* Forgets the tokens that died before that wall time. */
void invitations_sweep(struct master *master, int64_t before);

/* What operators see of it. */
struct value *invitation_describe(struct arena *arena, const struct invitation *invitation);
