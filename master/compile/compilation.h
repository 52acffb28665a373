/* compilation.h - one node's compile in steps, for callers that look at more than its catalog. */
#pragma once

#include "master/compile/lower.h"

/* It must stay where it is between the steps. */
struct compilation {
    struct subject subject;
    bool low;
    struct program program;
    const struct entry **parts; /* for each unit, once it is lowered */
    struct catalog catalog;
};

/* Resolves and classifies the node. All that follows lives in arena, but for what a holder is named for. */
int compilation_open(struct compiler *compiler, struct arena *arena, const struct compile_request *request,
                     struct compilation *work, struct error *err);

/* Renders its classes, and so makes the program. */
int compilation_link(struct compilation *work, struct error *err);

/* Makes the states of one unit, unless that is done. */
int compilation_lower(struct compilation *work, size_t unit, struct arena *holder, struct error *err);

/* Lowers the rest, and makes and checks the catalog. */
int compilation_finish(struct compilation *work, struct arena *holder, struct error *err);

static inline const struct lowered *compilation_part(const struct compilation *work, size_t unit)
{
    return entry_result(work->parts[unit]);
}
