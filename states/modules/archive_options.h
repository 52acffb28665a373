/* archive_options.h - the options that a state has for tar or unzip. */
#pragma once

#include "common/value.h"
#include "states/modules/archive_transform.h"

#define TAR_OPTIONS                                                                                                    \
    "--strip-components, --transform, --exclude, --same-owner, --no-same-owner, --numeric-owner, --same-permissions, " \
    "--no-same-permissions, --touch, --keep-old-files and --skip-old-files"

struct unpacking {
    const char *alias; /* the top, as the state names it */
    long strip;
    struct value *exclude; /* a list of globs */
    struct transform transform;
    bool no_owners, numeric_owners, no_modes, no_times, no_directories, keep_old, keep_directories;
    bool same_owners, same_modes; /* the archive's are for the paths that are there already too */
};

/* options may be NULL. Those that Reeve lacks are errors. */
int unpacking_read(struct arena *arena, const char *options, struct unpacking *out, struct error *err);
