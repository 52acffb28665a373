/* objects.h - serves the objects of a node's last catalog to that node, or to a relay that it is behind. */
#pragma once

#include "master/server/master.h"

void withdraw_offer(struct link *link);
