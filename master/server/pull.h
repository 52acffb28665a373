/* pull.h - compiles a node's catalog when it asks, and serves that catalog's objects to that node alone. */
#pragma once

#include "master/server/master.h"

handler on_pull, on_fetch;
