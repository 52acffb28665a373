/* from_share.h - --from: gets a verified catalog from a share, with all its objects in the cache. */
#pragma once

#include "agent/cache.h"
#include "proto/porter.h"

/*
 * With obey_pause, the root says whether the operator has paused this node; that is for when the master cannot. The
 * porter is dismissed afterwards, so an idle agent holds no mount busy.
 */
int pull_from_share(struct arena *arena, struct porter *porter, struct enrolment *enrolment, struct cache *cache,
                    bool obey_pause, struct root *out, struct error *err);
