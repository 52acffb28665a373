/* file_keeper.h - what the cleaning of a directory must leave. Paths are relative to that directory. */
#pragma once

#include "states/host/files.h"
#include "states/module.h"

struct keeper;

/* It keeps what any state of the catalog claims, and what the patterns in exclude match. */
int keeper_new(const struct host *host, const struct plan *plan, const struct place *directory,
               const struct value *exclude, struct keeper **out, struct error *err);

bool keeper_keeps(const struct keeper *keeper, const char *path);
