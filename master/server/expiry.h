/* expiry.h - ends what has had its time: tokens, dead keys, silent sessions and ephemeral nodes. */
#pragma once

#include "master/server/master.h"

extern const struct service expiry_service;

/* Whether a key that died at that wall time may shake hands once more, so as to be told why it is refused. */
bool expiry_admits_dead_key(struct master *master, int64_t died);
