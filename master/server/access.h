/* access.h - who may use the control socket, and for what. */
#pragma once

#include "master/server/master.h"

extern const struct service access_service;
