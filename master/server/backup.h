/* backup.h - streams a consistent copy of the master's state to an operator. */
#pragma once

#include "master/server/master.h"

extern const struct service backup_service;
