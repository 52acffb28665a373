/* enrol.h - join tokens, and the hosts that use them. An invitation is the master's half of a token. */
#pragma once

#include "master/server/master.h"

handler on_token_create, on_keys_wanted, on_join;

int invitations_load(struct master *master, struct error *err);
void invitations_free(struct master *master);

/* NULL unless the token is live: not expired, and with uses left. */
struct invitation *invitation_find(struct master *master, const struct public_key *curve);

/* Forgets the tokens that are no longer live. */
void invitations_sweep(struct master *master);
