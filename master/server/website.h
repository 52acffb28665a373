/* website.h - the master's side of master/web: its options, and the token that lets a browser in. */
#pragma once

#include "master/server/master.h"

extern const struct service website_service;
