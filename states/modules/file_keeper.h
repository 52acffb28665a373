/* file_keeper.h - what the cleaning of a directory must leave. Paths are relative to that directory. */
#pragma once

#include "states/host/files.h"
#include "states/module.h"

#define SYSCTL_DROP_IN "/etc/sysctl.d/99-salt.conf"

struct keeper;

/* It keeps what any other state of the catalog manages, and what the patterns in exclude match. */
int keeper_new(const struct host *host, const struct plan *plan, const struct place *directory,
               const struct value *exclude, struct keeper **out, struct error *err);

/* Keeps the way to path and the path itself; if whole, all below it too. */
void keeper_add(struct keeper *keeper, const char *path, bool whole);

bool keeper_keeps(const struct keeper *keeper, const char *path);
