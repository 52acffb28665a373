/*
 * view.h - a private, changeable face on frozen data, which remembers what was read.
 *
 * A view behaves as a deep copy, but copies a level only when it is walked or changed. Its trace is a tree of the
 * places that were looked at, misses included. Whatever was computed from the view holds for any other value that
 * agrees with the trace.
 */
#pragma once

#include "common/value.h"

struct trace {
    const struct value *key;  /* in the parent; NULL at the root */
    const struct value *seen; /* the frozen value there, or NULL for a miss */
    bool listed;              /* its keys and their order, or its length, were read too */
    struct trace *children, *next;
    /* Optional: set clock at the root, and every read below it takes the next tick. */
    uint32_t *clock;
    uint32_t fetched_at, listed_at;
    bool ordered; /* optional: set at the root, and so is every map below it */
};

/* Fills in trace, whose children go in arena. A scalar or NULL comes back as it is. */
struct value *view_open(struct arena *arena, const struct value *frozen, struct trace *trace);
