/* contrast.h - where two subjects answer the reads of a render differently. */
#pragma once

#include "master/compile/reads.h"

struct contrast {
    struct query query;
    const char *label;             /* "ssh::users.alice.uid", "facts.rack" or "nodes(\"T@login\")" */
    const struct value *old, *new; /* what they have there; either may be NULL */
    const struct value *undone;    /* the new answer, with the old value in that one place */
};

typedef void contrast_visitor(void *context, const struct contrast *contrast);

/* Visits the innermost places that were read and differ. Parameters show as the lookups of their class. */
void reads_contrast(struct arena *arena, const struct reads *reads, struct subject *old, struct subject *new,
                    contrast_visitor *visit, void *context);
