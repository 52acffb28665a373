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

/* The rest is for pause_orders.c. In the first two, a pause of NULL lifts the operator's. */
void pause_store(struct task *task, const char *node, const struct pause *pause);
/* It holds from now on, and the agent is told. */
void pause_impose(struct master *master, const struct member *member, const struct pause *pause);

/* Whether the member has an operator's pause that its agent has yet to keep. */
bool pause_is_unconfirmed(const struct master *master, const struct member *member);

/* One item for each pause that the node has. */
void pauses_send(const struct master *master, struct client *client, const char *node);
