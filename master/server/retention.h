/* retention.h - keeps the database from growing for ever. */
#pragma once

#include "master/server/master.h"

extern const struct service retention_service;
