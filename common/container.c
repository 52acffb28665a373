#include "common/container.h"

#include "common/table.h"

#include <assert.h>

/* Up to here a scan beats an index. */
enum { SCAN_LIMIT = 8 };

struct value *container_new(struct arena *arena, enum value_type type)
{
    struct value *value = NEW(arena, struct value);
    value->type = type;
    value->container = NEW(arena, struct container);
    value->container->arena = arena;
    return value;
}

struct value *value_lazy(struct arena *arena, enum value_type type, const struct lazy_source *source, void *self)
{
    struct value *value = container_new(arena, type);
    value->container->source = source;
    value->container->self = self;
    return value;
}

const char *value_explain_miss(const struct value *map, const struct value *key)
{
    const struct lazy_source *source = value_is(map, VALUE_MAP) ? map->container->source : NULL;
    return source && source->explain ? source->explain(map->container->self, key) : NULL;
}

static size_t key_hash(const struct value *key)
{
    if (key->type == VALUE_STRING)
        return hash_bytes(key->string);
    if (key->type == VALUE_FLOAT && key->real != 0) /* the two zeros are equal */
        return hash_bytes(BYTES(key->real));
    return key->type == VALUE_INT ? hash_bytes(BYTES(key->integer)) : key->type;
}

static void index_entry(struct container *map, size_t index)
{
    size_t mask = 2 * map->capacity - 1, slot = key_hash(map->keys[index]) & mask;
    while (map->slots[slot])
        slot = (slot + 1) & mask;
    map->slots[slot] = (uint32_t)index + 1;
}

static void rebuild_index(struct container *map)
{
    if (!map->slots)
        return;
    memset(map->slots, 0, 2 * map->capacity * sizeof(*map->slots));
    for (size_t i = 0; i < map->count; i++)
        index_entry(map, i);
}

/* Nearly all keys are strings, and most that are compared differ in length. */
static inline bool same_key(const struct value *a, const struct value *b)
{
    if (a->type == VALUE_STRING && b->type == VALUE_STRING)
        return bytes_equal(a->string, b->string);
    return value_equal(a, b);
}

/* The key's index, or the count. */
static size_t locate(const struct container *map, const struct value *key)
{
    if (!map->slots) {
        size_t i = 0;
        while (i < map->count && !same_key(map->keys[i], key))
            i++;
        return i;
    }
    size_t mask = 2 * map->capacity - 1;
    for (size_t slot = key_hash(key) & mask; map->slots[slot]; slot = (slot + 1) & mask)
        if (same_key(map->keys[map->slots[slot] - 1], key))
            return map->slots[slot] - 1;
    return map->count;
}

static struct value **enlarged(const struct container *self, struct value **array)
{
    struct value **grown = NEW_ARRAY(self->arena, struct value *, self->capacity);
    return self->count ? memcpy(grown, array, self->count * sizeof(*grown)) : grown;
}

/* key is NULL for a list. */
static void append(struct container *self, const struct value *key, const struct value *item)
{
    assert(item);
    if (self->count == self->capacity) {
        self->capacity = MAX(2 * self->capacity, 4);
        self->items = enlarged(self, self->items);
        if (key)
            self->keys = enlarged(self, self->keys);
        if (key && self->capacity > SCAN_LIMIT)
            self->slots = NEW_ARRAY(self->arena, uint32_t, 2 * self->capacity);
        rebuild_index(self);
    }
    self->items[self->count] = (struct value *)item;
    if (key)
        self->keys[self->count] = (struct value *)key;
    if (key && self->slots)
        index_entry(self, self->count);
    self->count++;
}

static void fetch_all(const struct value *value)
{
    struct container *self = value->container, lazy = *self;
    const struct value *shape = lazy.source->shape(lazy.self);
    *self = (struct container){ .arena = lazy.arena };
    for (size_t i = 0; i < value_count(shape); i++) {
        const struct value *key = value->type == VALUE_MAP ? value_key_at(shape, i) : NULL;
        size_t known = key ? locate(&lazy, key) : lazy.count;
        const struct value *item = known < lazy.count
                                       ? lazy.items[known]
                                       : lazy.source->fetch(lazy.self, key ? key : value_int(lazy.arena, (int64_t)i));
        if (item)
            append(self, key, item);
    }
}

static struct container *whole(const struct value *value)
{
    if (value->container->source)
        fetch_all(value);
    return value->container;
}

static struct container *writable(struct value *value, enum value_type type)
{
    if (value->frozen || value->type != type || !value_is_container(value))
        abort();
    return whole(value);
}

size_t value_count(const struct value *container)
{
    return value_is_container(container) ? whole(container)->count : 0;
}

struct value *value_at(const struct value *container, size_t index)
{
    return index < value_count(container) ? container->container->items[index] : NULL;
}

struct value *value_key_at(const struct value *map, size_t index)
{
    return value_is(map, VALUE_MAP) && index < value_count(map) ? map->container->keys[index] : NULL;
}

void list_add(struct value *list, const struct value *item)
{
    append(writable(list, VALUE_LIST), NULL, item);
}

void list_insert(struct value *list, size_t index, const struct value *item)
{
    struct container *self = writable(list, VALUE_LIST);
    assert(index <= self->count);
    append(self, NULL, item);
    memmove(&self->items[index + 1], &self->items[index], (self->count - 1 - index) * sizeof(*self->items));
    self->items[index] = (struct value *)item;
}

void list_replace(struct value *list, size_t index, const struct value *item)
{
    struct container *self = writable(list, VALUE_LIST);
    assert(index < self->count && item);
    self->items[index] = (struct value *)item;
}

void value_remove_at(struct value *container, size_t index)
{
    struct container *self = writable(container, container->type);
    assert(index < self->count);
    size_t tail = (--self->count - index) * sizeof(*self->items);
    memmove(&self->items[index], &self->items[index + 1], tail);
    if (self->keys)
        memmove(&self->keys[index], &self->keys[index + 1], tail);
    rebuild_index(self);
}

void value_clear(struct value *container)
{
    struct container *self = writable(container, container->type);
    *self = (struct container){ .arena = self->arena };
}

struct value *map_find(const struct value *map, const struct value *key)
{
    if (!value_is(map, VALUE_MAP))
        return NULL;
    struct container *self = map->container;
    size_t index = locate(self, key);
    if (index < self->count)
        return self->items[index];
    if (!self->source)
        return NULL;
    /* The caller's key may live on its stack. */
    const struct value *kept = value_copy(self->arena, key);
    struct value *item = kept ? self->source->fetch(self->self, kept) : NULL;
    if (item)
        append(self, kept, item);
    return item;
}

struct value *map_get(const struct value *map, const char *key)
{
    return map_find(map, &(struct value){ .type = VALUE_STRING, .string = bytes_of(key) });
}

void map_put(struct value *map, const struct value *key, const struct value *item)
{
    struct container *self = writable(map, VALUE_MAP);
    size_t index = locate(self, key);
    if (index < self->count)
        self->items[index] = (struct value *)item;
    else
        append(self, key, item);
}

void map_set(struct value *map, const char *key, const struct value *item)
{
    map_put(map, value_string(map->container->arena, key), item);
}

struct value *map_remove(struct value *map, const struct value *key)
{
    size_t index = locate(writable(map, VALUE_MAP), key);
    struct value *item = value_at(map, index);
    if (item)
        value_remove_at(map, index);
    return item;
}

void map_set_text(struct value *map, const char *key, const char *text)
{
    map_set(map, key, value_string(map->container->arena, text));
}

void map_set_int(struct value *map, const char *key, int64_t integer)
{
    map_set(map, key, value_int(map->container->arena, integer));
}

void map_set_bool(struct value *map, const char *key, bool boolean)
{
    map_set(map, key, value_bool(map->container->arena, boolean));
}

void map_set_binary(struct value *map, const char *key, struct bytes bytes)
{
    map_set(map, key, value_binary(map->container->arena, bytes));
}

const char *map_text(const struct value *map, const char *key)
{
    return value_text(map_get(map, key));
}

int64_t map_int(const struct value *map, const char *key, int64_t fallback)
{
    const struct value *item = map_get(map, key);
    return value_is(item, VALUE_INT) ? item->integer : fallback;
}

bool map_bool(const struct value *map, const char *key)
{
    const struct value *item = map_get(map, key);
    return value_is(item, VALUE_BOOL) && item->boolean;
}

struct bytes map_bytes(const struct value *map, const char *key)
{
    const struct value *item = map_get(map, key);
    return value_is(item, VALUE_STRING) ? item->string : (struct bytes){ 0 };
}

bool map_fixed(const struct value *map, const char *key, void *out, size_t size)
{
    struct bytes bytes = map_bytes(map, key);
    if (!bytes.data || bytes.length != size)
        return false;
    memcpy(out, bytes.data, size);
    return true;
}

struct digest_slot *value_digest_slot(const struct value *container)
{
    assert(container->frozen && value_is_container(container));
    return &container->container->digest;
}
