/* join.h - enrols this agent with a token. */
#pragma once

#include "agent/uplink.h"

/* One attempt. -1 is worth another; JOIN_REFUSED, with the cause in err, is not. */
enum { JOIN_REFUSED = 1 };
int join_master(struct uplink *uplink, const struct token *token, const char *name, struct error *err);
