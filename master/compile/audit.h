/* audit.h - holds a site's data against what its classes declare, whichever node would read it. */
#pragma once

#include "master/compile/findings.h"

/*
 * Finds parameters whose type does not parse. Warns of keys that look like a parameter or a site:: key and are none,
 * and of secrets that a node can get by reporting a fact.
 */
void audit_site(struct files *files, struct findings *findings);
