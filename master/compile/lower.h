/* lower.h - the declarations of one unit become states: one for each name, checked, and with its content. */
#pragma once

#include "master/compile/contents.h"
#include "master/compile/link.h"

struct lowered {
    struct state *states;
    struct provenance *provenances; /* one for each state */
    bool *refused;                  /* the same: whether it failed its check, which only a sink lets pass */
    size_t count;
    struct section *section; /* of the same states, once they have their content */
};

/* With low, arguments stay as they were written. The entry's result is a struct lowered. */
int lower_unit(struct subject *subject, const struct unit *unit, bool low, struct arena *holder,
               const struct entry **out, struct error *err);
