/* health.h - how a fleet stands, in few words. A node is an item of the master's answer to NODE_LIST. */
#pragma once

#include "common/value.h"

/* "failing", "paused", "stale", "offline", "new", "changed" or "ok": the first that holds. */
const char *health_of(const struct value *node);

/* A map with how many nodes have each of those. */
struct value *health_counts(struct arena *arena, const struct value *nodes);

/* A list of what is failing, each with the nodes that fail for that very cause. The most common comes first. */
struct value *failures_by_cause(struct arena *arena, const struct value *nodes);
