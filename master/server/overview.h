/* overview.h - how the master itself stands, for the fleet page and the metrics. */
#pragma once

#include "master/server/master.h"

handler on_status;
