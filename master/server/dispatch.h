/* dispatch.h - from a frame to its handler. Who may send what is in proto/messages.def. */
#pragma once

#include "master/server/master.h"

/* Only keys that the master knows get past the handshake, and dead ones only for a while. */
enum knock_answer dispatch_knock(struct master *master, const struct public_key *key, const struct route *route,
                                 const char *from);

void dispatch_arrival(struct master *master, const struct arrival *arrival);

/* Takes a message that has passed the gate for that peer's role. */
int dispatch_message(struct master *master, const struct peer *peer, const struct message *message, struct error *err);
