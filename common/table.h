/*
 * table.h - a hash table from bytes to pointers.
 *
 * Start with { 0 }. Keys are borrowed, usually from the item, and must stay as they are while they are in the table.
 */
#pragma once

#include "common/base.h"

struct table_slot {
    struct bytes key;
    size_t hash;
    void *item; /* NULL in a free slot */
};

struct table {
    struct table_slot *slots;
    size_t count, capacity;
};

void table_free(struct table *table); /* not the items */
#define AUTO_TABLE AUTO(table_free)

void *table_get(const struct table *table, struct bytes key);
void table_put(struct table *table, struct bytes key, void *item); /* replaces; item is not NULL */
void *table_remove(struct table *table, struct bytes key);

/* In no particular order. The body must not add or remove. */
#define FOR_EACH_IN_TABLE(type, name, table)                                                                           \
    for (size_t name##_slot = 0; name##_slot < (table)->capacity; name##_slot++)                                       \
        for (__typeof__(type) *(name) = (table)->slots[name##_slot].item; (name); (name) = NULL)

/* Each process has a random seed of its own, so that a peer cannot prepare keys that collide. */
size_t hash_bytes(struct bytes bytes);
