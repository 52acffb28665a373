#include "common/table.h"

#include <sys/random.h>

static uint64_t seed;

__attribute__((constructor)) static void choose_seed(void)
{
    if (getrandom(&seed, sizeof seed, 0) != sizeof seed)
        abort();
}

size_t hash_bytes(struct bytes bytes)
{
    uint64_t hash = seed; /* FNV-1a */
    for (size_t i = 0; i < bytes.length; i++)
        hash = (hash ^ (uint8_t)bytes.data[i]) * 0x100000001b3;
    return (size_t)(hash ^ (hash >> 32));
}

void table_free(struct table *table)
{
    free(table->slots);
    *table = (struct table){ 0 };
}

/* The slot that holds key, or the free one where it would go. */
static struct table_slot *probe(const struct table *table, struct bytes key, size_t hash)
{
    for (size_t i = hash;; i++) {
        struct table_slot *slot = &table->slots[i & (table->capacity - 1)];
        if (!slot->item || (slot->hash == hash && bytes_equal(slot->key, key)))
            return slot;
    }
}

static void grow(struct table *table)
{
    AUTO_TABLE struct table old = *table;
    table->capacity = MAX(2 * old.capacity, 16);
    table->slots = xalloc(table->capacity * sizeof(*table->slots));
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].item)
            *probe(table, old.slots[i].key, old.slots[i].hash) = old.slots[i];
}

void *table_get(const struct table *table, struct bytes key)
{
    return table->count ? probe(table, key, hash_bytes(key))->item : NULL;
}

void table_put(struct table *table, struct bytes key, void *item)
{
    if (2 * table->count >= table->capacity)
        grow(table);
    size_t hash = hash_bytes(key);
    struct table_slot *slot = probe(table, key, hash);
    table->count += !slot->item;
    *slot = (struct table_slot){ key, hash, item };
}

void *table_remove(struct table *table, struct bytes key)
{
    if (!table->count)
        return NULL;
    struct table_slot *slot = probe(table, key, hash_bytes(key));
    void *item = TAKE(slot->item);
    if (!item)
        return NULL;
    table->count--;
    /* Entries that had probed past this slot would be lost behind the gap: place them again. */
    for (size_t i = (size_t)(slot - table->slots) + 1;; i++) {
        struct table_slot *later = &table->slots[i & (table->capacity - 1)], moved = *later;
        if (!TAKE(later->item))
            return item;
        *probe(table, moved.key, moved.hash) = moved;
    }
}
