/*
 * allowance.h - how much one key may ask of the master.
 *
 * What it sends runs up a debt, which time pays off. A key has a debt for each way that it comes by, so that a relay
 * cannot spend what a node needs elsewhere.
 */
#pragma once

#include "master/server/master.h"

extern const struct service allowance_service;

/* In messages of the usual kind. */
enum { COST_USUAL = 1, COST_GREETING = 100, COST_FAULT = 100 };
static inline int64_t frame_cost(struct bytes frame)
{
    return (frame_type(frame) == MSG_HELLO ? COST_GREETING : COST_USUAL) + (int64_t)(frame.length / KIB(16));
}

/* Fails, and adds nothing, if that would take the debt past its limit. */
int allowance_spend(struct master *master, const struct public_key *key, const struct route *route, int64_t cost,
                    struct error *err);

/* Reports have a debt of their own, since one node could fill the database and so push out the others' history. */
bool allowance_spend_on_report(struct member *member, size_t size);
