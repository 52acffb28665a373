/*
 * trunks.h - frames that come and go by way of relays.
 *
 * A relay only claims whose frame it passes on. The claim is worth what a CURVE key is worth: it says which session
 * to try, and nothing is believed until it opens there.
 */
#pragma once

#include "master/server/master.h"

/* Sends a frame straight or through relays. False if the peer is gone or too far behind. */
bool route_send(struct master *master, const struct route *route, struct bytes frame);

/* Ends the connection, or asks its relay to. What was sent on it may not arrive. */
void route_cut(struct master *master, const struct route *route);

/* Sends what waits for the relays. The loop calls it last before it waits. */
void trunks_flush(struct master *master);

/* The relay that the route's peer is connected to; NULL if it has none, or has one no longer. */
struct member *route_relay(const struct fleet *fleet, const struct route *route);

bool route_passes(const struct fleet *fleet, const struct route *route, const struct member *relay);

/* The first relay on the route whose scope lacks that node, or NULL. */
struct member *route_barrier(const struct fleet *fleet, const struct route *route, const char *name);

/* The names of the route's relays, the master's own neighbour first. */
struct value *route_path(struct arena *arena, const struct fleet *fleet, const struct route *route);
