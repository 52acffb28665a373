/* applicant.h - a host applies to the master, with a token. */
#pragma once

#include "proto/uplink.h"

struct public_key token_curve_key(const struct token *token);

/* One attempt. -1 is worth another, unless uplink->told says otherwise. JOIN_REFUSED is signed, and is not. */
enum { JOIN_REFUSED = 1 };
int join_master(struct uplink *uplink, const struct token *token, const char *name, struct error *err);
