/* reads_parts.h - the inside of a record of reads, shared by reads*.c and contrast.c only. */
#pragma once

#include "master/compile/reads.h"

struct read {
    const struct value *key;      /* in the parent */
    uint32_t time, listed_time;   /* the second is 0 unless its keys or length were read */
    struct digest answer;         /* see glance() in reads.c */
    const struct digest *listing; /* of the keys or length, if they were read */
    const struct digest *whole;   /* of all that is below, if much of that was read */
    struct read *children;        /* in order of time */
    size_t child_count;
};

struct root {
    struct query query;
    struct read read;
};

struct reads {
    struct root *roots; /* in order of time */
    size_t count;
    const struct value *imports;
    struct digest fingerprint;
};

static inline const struct value *child_of(const struct value *container, const struct read *child)
{
    if (value_is(container, VALUE_LIST))
        return value_at(container, (size_t)child->key->integer);
    return map_find(container, child->key);
}
