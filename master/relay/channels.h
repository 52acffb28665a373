/* channels.h - the relay's peers: who may connect, and their frames on the way up and down. */
#pragma once

#include "master/relay/relay.h"

/* Takes the handshakes, hang-ups and frames that have come from below. */
void channels_serve(struct relay *relay);

/* Takes a parcel from the master. */
void channels_take(struct relay *relay, const struct parcel *parcel);

/* NULL once it has ended. */
struct channel *channel_find(const struct relay *relay, uint32_t number);

/* False if its key has asked too much, and the channel has ended for that. */
bool channel_charge(struct relay *relay, struct channel *channel, int64_t cost);

/* A peer that is gone or too far behind loses its channel, and then this returns false. */
bool channel_send(struct relay *relay, struct channel *channel, struct shared_frame *frame);

/* Tells the peer to start again, and ends the channel. */
void channel_reset(struct relay *relay, struct channel *channel);

/* Resets the channels that were last used before that time, and with NEVER turns away the waiting handshakes too. */
void channels_reset_idle(struct relay *relay, int64_t before);

void channels_free(struct relay *relay);
