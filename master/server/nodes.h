/* nodes.h - the commands 'reeve node'. */
#pragma once

#include "master/server/master.h"

handler on_node_show, on_node_tag, on_node_untag, on_node_repin, on_node_remove;
