/* keys.h - what operators do with enrolled nodes and their keys. */
#pragma once

#include "master/server/master.h"

handler on_key_list, on_node_repin;
