/* check.h - all that is wrong with a site: its files, its data, and the compile of every node that it names. */
#pragma once

#include "master/compile/findings.h"

/*
 * findings may hold faults from opening the site, and then no node is compiled. facts are for the nodes that have none
 * in facts/. Returns the number of nodes that were compiled, stand-ins included.
 */
size_t check_site(const struct site *site, const struct value *facts, struct findings *findings);
