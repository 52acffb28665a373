/*
 * upload.h - a site that an operator's command sends, less the files that the master has stored already.
 *
 * It is a list of {path, digest, executable}, with "content" for the files that an earlier answer called missing.
 */
#pragma once

#include "common/value.h"
#include "master/data/tree.h"

/* Adds to missing the index of each file whose content is neither given nor stored. The tree borrows from upload. */
int upload_read(struct arena *arena, const struct value *upload, int state_dir, struct tree *out, struct value *missing,
                struct error *err);

/* Whether a request with an upload asks only which files are missing. The request that is acted on follows it. */
static inline bool upload_is_check(const struct value *body)
{
    return map_get(body, "files") && map_bool(body, "only_check");
}
