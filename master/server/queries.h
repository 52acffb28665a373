/* queries.h - what operators ask about keys, nodes and results. The database is read on threads of its own. */
#pragma once

#include "master/server/master.h"

handler on_node_list, on_results, on_sql;
