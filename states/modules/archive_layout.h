/* archive_layout.h - where an archive's members go. No path and no link may lead out of the top. */
#pragma once

#include "states/host/archive.h"
#include "states/modules/archive_transform.h"
#include "states/modules/layout.h"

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

/* Reads the options, which may be NULL, that a state has for tar or unzip. Those that Reeve lacks are errors. */
int unpacking_read(struct arena *arena, const char *options, struct unpacking *out, struct error *err);

/* Adds the members, with what the archive says about them as their fresh attributes. */
int archive_lay_out(const struct host *host, const struct archive *archive, const struct unpacking *unpacking,
                    struct layout *layout, struct error *err);
