/*
 * contents.h - the bytes that a state writes, from salt://, from its arguments or from data, rendered if it says so.
 *
 * Which contents a state has is the same for many nodes, so that is settled first. Rendering them comes second.
 */
#pragma once

#include "master/compile/cache.h"

/* Where a state's content came from. */
struct provenance {
    const struct value *source;   /* as in struct origin */
    const struct entry **entries; /* the renders and lookups that made it */
    size_t entry_count;
    const struct blank *blanks; /* its contents that are left to be rendered */
    size_t blank_count;
};

/* Serves the states of one class, whose parameters are in subject->params. */
struct filler {
    struct subject *subject;
    struct draft *draft; /* gets the contents, and what was read for them */
    size_t rendered_bytes;
};

/* Sets the state's contents, some of them blank, and takes out of its arguments those that it used up. */
int contents_prepare(struct filler *filler, struct state *state, struct provenance *provenance, struct error *err);

/* Fills in the blanks, for copies of both that belong to another draft. */
int contents_render(struct filler *filler, struct state *state, struct provenance *provenance, struct error *err);
