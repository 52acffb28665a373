/* mount_device.h - the many names that one device, image or share goes by. */
#pragma once

#include "states/host/storage.h"
#include "states/modules/fstab.h"

/* NULL unless the mount is of a loop device. */
const char *mount_loop_image(struct arena *arena, const struct mount *mount);

/* 1 if the mount is of the wanted device, else 0. */
int mount_is_of_device(struct arena *arena, const struct mount *mount, const struct fstab_entry *wanted,
                       struct error *err);

/* Fails, as missing, for a tag or a local path that leads nowhere. */
int mount_require_device(const struct host *host, const char *spec, struct error *err);

/* Spells *device as the argument mount_by, which may be NULL, says. */
int mount_name_device(struct arena *arena, const struct host *host, const char *mount_by, const char **device,
                      struct error *err);
