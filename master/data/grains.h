/* grains.h - Salt's core grains, derived from Facter's facts. */
#pragma once

#include "common/value.h"

/* The facts with the grains on top, frozen. A dump of grains stays as it is, but for an enrolled node's id. */
const struct value *grains_from_facts(struct arena *arena, const struct value *facts, const char *name, bool enrolled);
