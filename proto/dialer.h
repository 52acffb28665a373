/*
 * dialer.h - one connection to a listener: a DEALER with CURVE.
 *
 * It never reconnects. After any failure, close it and open another.
 */
#pragma once

#include "pki/keys.h"
#include "proto/address.h"

#include <poll.h>

struct dialer;

/* Returns at once; a failure to connect shows when receiving. choice is as for address_resolve. */
int dialer_open(const struct address *address, size_t choice, const struct public_key *server,
                const struct key_pair *own, struct dialer **out, struct error *err);
void dialer_close(struct dialer **dialer);

int dialer_send(struct dialer *dialer, struct bytes frame, struct error *err);

/* Waits until there is something to receive, one of fds is ready or the deadline passes. dialer may be NULL. */
void dialer_wait(struct dialer *dialer, struct pollfd *fds, size_t fd_count, int64_t deadline);

/*
 * Without waiting, returns 1 with a frame that lasts until the next call, 0 with none, or -1 once the connection has
 * failed. err->errnum is EACCES if the listener turned the key away, and EPROTO if it hung up in the handshake.
 */
int dialer_receive(struct dialer *dialer, struct bytes *frame, struct error *err);
