/* mirror.h - --export: a share that the master keeps current by itself, from a thread of its own. */
#pragma once

#include "master/server/master.h"

extern const struct service mirror_service;

/* Something has changed that a node's file on the share may depend on. */
void mirror_outdate(struct master *master);
