/*
 * allowance.h - how much one key may ask of a master or a relay.
 *
 * What it sends runs up a debt, which time pays off. Debts are kept as the time at which they will be paid.
 */
#pragma once

#include "common/table.h"
#include "pki/keys.h"

/* In messages of the usual kind. */
enum { COST_USUAL = 1, COST_FETCH = 4, COST_GREETING = 100, COST_FAULT = 100 };
int64_t frame_cost(struct bytes frame);

/*
 * All the hosts of a token have one key. So each step of joining has an account, or the first steps of a crowd would
 * spend what the later ones need, and none would finish.
 */
enum account { ACCOUNT_USUAL, ACCOUNT_KEYS, ACCOUNT_JOIN, ACCOUNT_COUNT };
enum account frame_account(struct bytes frame);

/* Start with { 0 }. */
struct allowances {
    struct table debts;
    int64_t next_sweep;
};
void allowances_free(struct allowances *allowances);

/* A key has a debt for each account that the caller names. Past the limit, it fails for a few seconds. */
int allowance_spend(struct allowances *allowances, const struct public_key *key, uint64_t account, int64_t cost,
                    struct error *err);

/* Reports have a debt of their own, since one node could fill the database and so push out the others' history. */
bool allowance_spend_on_report(int64_t *paid, struct bytes report);
