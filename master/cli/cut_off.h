/* cut_off.h - names the relay, once, when it is why nodes are away. */
#pragma once

#include "common/value.h"

/* Logs a warning for each relay that is the "cut_off_by" of some of nodes, and adds it to warnings unless that is NULL.
 */
void warn_of_relays(struct arena *arena, const struct value *nodes, struct value *warnings);
