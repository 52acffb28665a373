/* pauses.h - nodes that an operator has told to leave their hosts alone. */
#pragma once

#include "master/server/master.h"

extern const struct service pauses_service;

/* {by, reason, since, until, where}, or NULL if the member is not paused. */
struct value *pause_describe(struct arena *arena, const struct master *master, const struct member *member);
