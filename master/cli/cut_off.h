/* cut_off.h - names the relay, once, when it is why nodes are away. */
#pragma once

#include "common/value.h"

/* Logs a warning for each relay that is some node's "cut_off_by". It is added to warnings, which may be NULL. */
void warn_of_relays(struct arena *arena, const struct value *nodes, struct value *warnings);
