/* thrift.h - gives the system back the memory that a storm of pulls or connections took. */
#pragma once

#include "master/server/master.h"

extern const struct service thrift_service;
