/*
 * twins.h - notices when two hosts use one key, as copies of an image do.
 *
 * Each agent process has a random id. A restart brings a new id and a reconnection the same one, so only two live
 * agents can bring an id back after another.
 */
#pragma once

#include "master/server/master.h"

/* Call it before the old session goes. */
void twins_note_displacement(struct member *member, const struct route *route);

/* alive is the first message of a session, which proves the box key. */
void twins_note_greeting(struct master *master, struct member *member, const struct value *alive);

/* For the operator, or NULL if the key was not seen twice lately. */
const char *twins_warning(struct arena *arena, const struct member *member);
