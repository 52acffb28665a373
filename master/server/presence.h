/* presence.h - what a connected agent and the master tell each other about the node. */
#pragma once

#include "master/server/master.h"

handler on_alive;
