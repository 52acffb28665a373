/* follow_deploy.h - a deploy or rollback, followed to its end and printed. */
#pragma once

#include "master/cli/remote.h"

/* id is that of the latest, or NULL. Returns an exit status or -1. */
int follow_deploy(const struct invocation *call, const char *id, struct error *err);
