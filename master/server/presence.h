/* presence.h - what a connected agent and the master tell each other about the node. */
#pragma once

#include "master/server/master.h"

/* Writes when the member was last seen, and its facts, if they are unsaved. */
void member_save(struct master *master, struct member *member);
