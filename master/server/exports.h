/* exports.h - answers 'reeve export', which itself writes to the share. */
#pragma once

#include "master/server/master.h"

extern const struct service exports_service;
