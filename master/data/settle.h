/* settle.h - freezes data, and notes on each value what later lookups would otherwise walk it to find out. */
#pragma once

#include "common/value.h"

/* A value's weight is 1, plus 1 for each of this many bytes of text, plus the weight of what it holds. */
#define WEIGHT_BYTES 64

enum data_origin {
    ORIGIN_HIERA,    /* literal only where there is no "%{" or "ENC[", nothing foreign and no key but strings */
    ORIGIN_PILLAR,   /* literal, but for the way to values that are still to be decrypted */
    ORIGIN_RENDERED, /* the same, and reported, since facts went into it */
};

/* Sets literal, reported, height and weight, then freezes. Subtrees that are frozen already cost nothing. */
const struct value *settle(const struct value *value, enum data_origin origin);

/* A new list or map with the same items and position. */
struct value *shallow_copy(struct arena *arena, const struct value *container);
