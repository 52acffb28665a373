/* routes.h - declares the handler of each message, for dispatch.c and for the files that define them. */
#pragma once

#include "master/server/master.h"

#define ROUTE(message, function) handler(function);
#include "master/server/routes.def"
