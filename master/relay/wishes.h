/*
 * wishes.h - objects that peers ask for. However many wait for one, upstream is asked for it once.
 *
 * The master gives out an object only for a node whose catalog holds it, so each request names such a node.
 */
#pragma once

#include "master/relay/relay.h"

/* Takes a FETCH or a WANT, which may end the channel. False if the frame is for the master after all. */
bool wishes_take_request(struct relay *relay, struct channel *channel, struct bytes frame);

/* Takes the body of an OBJECT from upstream. */
int wishes_take_object(struct relay *relay, const struct value *body, struct error *err);

/* Asks upstream for as many as may be on their way at once. Fails if it has stopped answering. */
int wishes_ask(struct relay *relay, struct error *err);

void wishes_clear(struct wishes *wishes);
