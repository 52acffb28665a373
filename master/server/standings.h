/* standings.h - how each node stands: what the master has in memory, completed from the database. */
#pragma once

#include "master/server/master.h"

handler on_node_list;
