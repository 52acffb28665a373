/* pull.h - compiles a node's catalog when it asks. */
#pragma once

#include "master/server/master.h"

handler on_pull;
