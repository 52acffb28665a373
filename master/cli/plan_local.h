/* plan_local.h - a plan between two directories, for the nodes that they list. */
#pragma once

#include "master/cli/local.h"

/* settings names the new site. target may be NULL. The records are as a master would send them. */
int plan_locally(struct arena *arena, const struct site_settings *settings, const char *old_dir, const char *target,
                 const struct value **records, struct error *err);
