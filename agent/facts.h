/* facts.h - what this host says about itself, under Facter's names. No fact changes by itself or needs the network. */
#pragma once

#include "common/value.h"

/*
 * Gives a map, with the site's own facts on top; a broken file of those is an error. With a root, which may be NULL,
 * files such as os-release are read below it where it has them.
 */
int facts_gather(struct arena *arena, const char *root, struct value **out, struct error *err);
