/* expiry.h - ends what has had its time: tokens, silent sessions and ephemeral nodes. */
#pragma once

#include "master/server/master.h"

extern const struct service expiry_service;
