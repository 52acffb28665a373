/* diff.h - unified diffs, bounded in size and in work. */
#pragma once

#include "common/value.h"

#define DIFF_MAX_INPUT MIB(4)

/*
 * Adds the hunks that turn before into after, without file headers; nothing if they are equal. Past limit bytes the
 * rest is left out, with a line that says so. Binary data, and text beyond DIFF_MAX_INPUT, get one line and no hunks.
 */
void diff_unified(struct bytes before, struct bytes after, size_t limit, struct buf *out);

/* Whether text is neither binary nor beyond DIFF_MAX_INPUT. */
bool diff_can_show(struct bytes text);

/* Whole lines of one text. They may be none, and are then the place where the other text has more. */
struct diff_run {
    struct bytes text;
    uint32_t line, count;
};

struct diff_edit {
    struct diff_run before, after;
};

/* The same difference without context, for texts that can be shown. It points into them. Returns the count. */
size_t diff_edits(struct arena *arena, struct bytes before, struct bytes after, struct diff_edit **out);
