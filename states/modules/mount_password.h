/* mount_password.h - a CIFS password among the options of a mount, which must stay off the command line. */
#pragma once

#include "states/modules/fstab.h"

/* Fails for a CIFS password, among the options as they were declared, that mount_password_split cannot take out. */
int mount_password_validate(struct arena *arena, const struct fstab_entry *entry, const struct value *declared,
                            struct error *err);

/* The entry without a CIFS password, in any of its spellings. That goes to *password, which is otherwise NULL. */
struct fstab_entry mount_password_split(struct arena *arena, const struct fstab_entry *entry, const char **password);
