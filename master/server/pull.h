/* pull.h - compiles a node's catalog when it asks. */
#pragma once

#include "master/server/master.h"

/* Before each compile. From the first on, a node cannot reach other data by changing a fact that chooses a level. */
void pin_facts(struct master *master, struct member *member);
