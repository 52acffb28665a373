/* join.h - enrols this agent with a token. */
#pragma once

#include "agent/uplink.h"

struct public_key token_curve_key(const struct token *token);

/* One attempt. -1 is worth another, unless uplink->told says otherwise. JOIN_REFUSED, which the master signed, is not.
 */
enum { JOIN_REFUSED = 1 };
int join_master(struct uplink *uplink, const struct token *token, const char *name, struct error *err);
