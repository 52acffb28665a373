/*
 * plan_suspects.h - the edits that may lie behind a node's changes, and the trial that tells whether one does.
 *
 * A suspect is a value that a render read and that differs, or edited lines of a file that it used. Its trial compiles
 * the new side with that one edit undone. The states that then come out otherwise are those that it reaches.
 */
#pragma once

#include "common/diff.h"
#include "master/compile/contrast.h"
#include "master/compile/plan_parts.h"

struct suspect {
    const struct contrast *value;         /* or else: */
    const struct tree_file *files[SIDES]; /* one may be NULL */
    const struct diff_edit *edit;         /* NULL for the file as a whole */

    bool tried;
    struct compilation *trial; /* NULL if it could not be held */
};

struct suspects {
    struct suspect **items; /* each once */
    size_t count;
};

/* Each adds to list. path is under salt://. */
void suspect_reads(struct comparison *comparison, const struct entry *entry, struct suspects *list);
void suspect_file(struct comparison *comparison, const char *path, struct suspects *list);
void suspect_class(struct comparison *comparison, enum side side, const struct unit *unit, struct suspects *list);

enum proof { CLEARED, UNPROVEN, PROVEN };

/* A proof for each. In a large plan, nodes with the same change, suspects, tags and OS family share the answer. */
const enum proof *try_suspects(struct comparison *comparison, const struct suspects *list, const struct delta *delta);
