/* mount_options.h - whether a mount has its declared options, of which the kernel shows only some, in its own words. */
#pragma once

#include "states/host/storage.h"
#include "states/modules/fstab.h"

/* What a state adds to the built-in knowledge. */
struct option_hints {
    const struct value *hidden, *invisible_options, *invisible_keys, *ignored_by_type, *translations;
};
extern const struct arg_spec option_hint_args[];

int option_hints_validate(const struct option_hints *hints, struct error *err);

/*
 * The names of the options that call for a remount. recorded, which may be NULL, is what fstab has for the mount: it
 * vouches for options that the kernel does not show, and tells which are no longer declared.
 */
const struct value *mount_options_due(struct arena *arena, const struct host *host, const struct mount *mount,
                                      const struct fstab_entry *wanted, const struct value *recorded,
                                      const struct option_hints *hints);
