/*
 * pauses.h - nodes that are to leave their hosts alone.
 *
 * A node can have two pauses: an operator's, which the agent is told and keeps on its disk, and one that was set on the
 * host, which the agent reports. Each is lifted where it was set.
 */
#pragma once

#include "master/server/master.h"
#include "proto/pause.h"

extern const struct service pauses_service;

/* {by, reason, since, until, where}, or NULL if the member is not paused. */
struct value *pause_describe(struct arena *arena, const struct master *master, const struct member *member);

/* The operator's, or NULL. */
const struct pause *pause_ordered(const struct master *master, const struct member *member);

bool pause_holds(const struct master *master, const struct member *member);
/* The same, but a host that is connected may have lifted its own a moment ago, and is to be asked. */
bool pause_is_certain(const struct master *master, const struct member *member);

/* Takes what an ALIVE says about pauses, and adds the operator's to the answer. True if the node's pause has ended. */
bool pauses_exchange(struct master *master, const struct member *member, const struct value *alive, struct arena *arena,
                     struct value *heard);

void pauses_forget_node(struct master *master, const struct member *member);
