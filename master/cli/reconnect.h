/* reconnect.h - waits out a restart of the master. */
#pragma once

#include "master/cli/remote.h"

/* Sends the request once a master listens again. Returns 0, REMOTE_STOPPED if stop_fd is readable first, or -1. */
int remote_reconnect(const struct invocation *call, enum message_type type, const struct value *body,
                     struct remote *remote, int stop_fd, struct error *err);
