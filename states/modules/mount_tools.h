/* mount_tools.h - runs mount and umount, as user unless that is NULL. */
#pragma once

#include "states/host/storage.h"
#include "states/modules/fstab.h"

/* point is the entry's, without links. */
int mount_attach(struct arena *arena, const struct host *host, const char *user, const struct fstab_entry *wanted,
                 const char *point, bool remount, struct error *err);

/* Mounts may be stacked: it takes off the uppermost, or all. */
int mount_detach(struct arena *arena, const struct host *host, const char *user, const char *point, bool all,
                 struct error *err);

/* After a mount has failed, tries to bring back the one that made way for it. Adds the outcome to err; returns -1. */
int mount_restore(struct arena *arena, const struct host *host, const char *user, const struct mount *old,
                  const char *source, struct error *err);
