/* relays.h - which relays there are, who is behind them, and what operators ask of them. */
#pragma once

#include "master/server/master.h"

/* name may have its prefix or not. NULL unless the relay is enrolled. */
struct member *relay_find(const struct fleet *fleet, const char *name);

/* What its peers dial. */
struct upstream relay_upstream(const struct member *relay);

/* A session has begun with that ALIVE. Records the relays on its way and, for a relay, its address. */
int relays_note_way(struct master *master, struct member *member, const struct value *alive, struct error *err);

/* The relay that the member is, or last was, connected to; or NULL. */
const char *member_via(const struct member *member);

/* For a member that is not connected, the topmost of its relays that is not either; else NULL. */
const char *member_cut_off_by(const struct fleet *fleet, const struct member *member);
