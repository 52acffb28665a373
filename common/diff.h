/* diff.h - unified diffs, bounded in size and in work. */
#pragma once

#include "common/buf.h"

#define DIFF_MAX_INPUT MIB(4)

/*
 * Adds the hunks that turn before into after, without file headers; nothing if they are equal. Past limit bytes the
 * rest is left out, with a line that says so. Binary data, and text beyond DIFF_MAX_INPUT, get one line and no hunks.
 */
void diff_unified(struct bytes before, struct bytes after, size_t limit, struct buf *out);
