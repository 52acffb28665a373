/* enrol.h - hosts that present a join token. */
#pragma once

#include "master/server/master.h"

handler on_keys_wanted, on_join;
