/* grains.h - Salt's core grains, derived from Facter's facts. */
#pragma once

#include "common/value.h"

/* The facts with the grains on top, frozen. Facts that are grains already stay so, but for the id of an enrolled node.
 */
const struct value *grains_from_facts(struct arena *arena, const struct value *facts, const char *name, bool enrolled);
