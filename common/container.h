/* container.h - the inside of lists and maps, shared by value.c and container.c only. */
#pragma once

#include "common/value.h"

struct container {
    struct arena *arena;
    size_t count, capacity;
    struct value **items, **keys;
    uint32_t *slots;                  /* of a large map: open addressing over 2 * capacity; an entry's index plus 1 */
    const struct lazy_source *source; /* set while lazy; the entries are then those fetched so far */
    void *self;
    struct digest_slot digest;
};

struct value *container_new(struct arena *arena, enum value_type type);
