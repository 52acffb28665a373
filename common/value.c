#include "common/value.h"

#include "common/container.h"

static struct value *place(struct arena *arena, struct value value)
{
    struct value *placed = NEW(arena, struct value);
    *placed = value;
    return placed;
}

struct value *value_null(struct arena *arena)
{
    return place(arena, (struct value){ .type = VALUE_NULL });
}

struct value *value_bool(struct arena *arena, bool boolean)
{
    return place(arena, (struct value){ .type = VALUE_BOOL, .boolean = boolean });
}

struct value *value_int(struct arena *arena, int64_t integer)
{
    return place(arena, (struct value){ .type = VALUE_INT, .integer = integer });
}

struct value *value_float(struct arena *arena, double real)
{
    return place(arena, (struct value){ .type = VALUE_FLOAT, .real = real });
}

struct value *value_bytes(struct arena *arena, struct bytes bytes)
{
    bytes.data = arena_copy(arena, bytes.data, bytes.length);
    return place(arena, (struct value){ .type = VALUE_STRING, .string = bytes });
}

struct value *value_string(struct arena *arena, const char *text)
{
    return text ? value_bytes(arena, bytes_of(text)) : value_null(arena);
}

struct value *value_binary(struct arena *arena, struct bytes bytes)
{
    struct value *value = value_bytes(arena, bytes);
    value->binary = true;
    return value;
}

struct value *value_list(struct arena *arena)
{
    return container_new(arena, VALUE_LIST);
}

struct value *value_map(struct arena *arena)
{
    return container_new(arena, VALUE_MAP);
}

struct value *value_object(struct arena *arena, const struct object_type *type, void *self)
{
    return place(arena, (struct value){ .type = VALUE_OBJECT, .object = { type, self } });
}

const char *value_type_name(enum value_type type)
{
    static const char *const names[] = {
        [VALUE_NULL] = "null",     [VALUE_BOOL] = "a boolean",   [VALUE_INT] = "an integer",
        [VALUE_FLOAT] = "a float", [VALUE_STRING] = "a string",  [VALUE_LIST] = "a list",
        [VALUE_MAP] = "a map",     [VALUE_OBJECT] = "an object",
    };
    return names[type];
}

static bool equal(const struct value *a, const struct value *b, int depth)
{
    if (a == b)
        return true;
    if (!a || !b || a->type != b->type || depth > VALUE_MAX_DEPTH)
        return false;
    switch (a->type) {
    case VALUE_NULL:
        return true;
    case VALUE_BOOL:
        return a->boolean == b->boolean;
    case VALUE_INT:
        return a->integer == b->integer;
    case VALUE_FLOAT:
        return a->real == b->real;
    case VALUE_STRING:
        return bytes_equal(a->string, b->string);
    case VALUE_OBJECT:
        return a->object.type == b->object.type && a->object.self == b->object.self;
    case VALUE_LIST:
    case VALUE_MAP:
        break;
    }
    if (value_count(a) != value_count(b))
        return false;
    for (size_t i = 0; i < value_count(a); i++) {
        const struct value *other = a->type == VALUE_MAP ? map_find(b, value_key_at(a, i)) : value_at(b, i);
        if (!equal(value_at(a, i), other, depth + 1))
            return false;
    }
    return true;
}

bool value_equal(const struct value *a, const struct value *b)
{
    return equal(a, b, 0);
}

/* A frozen container, and a view of one, has its own flag set when it holds a secret. */
static bool has_secret(const struct value *value, int depth)
{
    if (!value_is_container(value) || value->frozen)
        return value && value->secret;
    const struct container *self = value->container;
    if (depth > VALUE_MAX_DEPTH || (self->source && value->secret))
        return true;
    for (size_t i = 0; i < self->count; i++)
        if (has_secret(self->items[i], depth + 1) || (self->keys && has_secret(self->keys[i], depth + 1)))
            return true;
    return false;
}

bool value_has_secret(const struct value *value)
{
    return has_secret(value, 0);
}

static size_t weight(const struct value *value, size_t limit, int depth)
{
    size_t sum = sizeof(*value) + (value->type == VALUE_STRING ? value->string.length : 0);
    if (!value_is_container(value) || value->frozen)
        return sum;
    if (depth > VALUE_MAX_DEPTH)
        return limit + 1;
    const struct container *self = value->container;
    for (size_t i = 0; i < self->count && sum <= limit; i++)
        sum += weight(self->items[i], limit - sum, depth + 1) +
               (self->keys ? weight(self->keys[i], limit - sum, depth + 1) : 0);
    return sum;
}

size_t value_weight(const struct value *value, size_t limit)
{
    return weight(value, limit, 0);
}

static struct value *copy(struct arena *arena, const struct value *value, bool secret, int depth)
{
    if (!value_is_container(value)) {
        struct value *leaf = place(arena, *value);
        leaf->frozen = false;
        leaf->secret |= secret;
        if (leaf->type == VALUE_STRING)
            leaf->string.data = arena_copy(arena, leaf->string.data, leaf->string.length);
        return leaf;
    }
    if (depth > VALUE_MAX_DEPTH)
        return NULL;
    struct value *result = container_new(arena, value->type);
    result->pos = value->pos;
    result->tuple = value->tuple;
    for (size_t i = 0; i < value_count(value); i++) {
        const struct value *item = copy(arena, value_at(value, i), secret, depth + 1);
        if (!item)
            return NULL;
        if (value->type == VALUE_LIST) {
            list_add(result, item);
            continue;
        }
        const struct value *key = copy(arena, value_key_at(value, i), false, depth + 1);
        if (!key)
            return NULL;
        map_put(result, key, item);
    }
    return result;
}

struct value *value_copy(struct arena *arena, const struct value *value)
{
    return copy(arena, value, false, 0);
}

struct value *value_copy_secret(struct arena *arena, const struct value *value)
{
    return copy(arena, value, true, 0);
}

const struct value *value_freeze(struct value *value)
{
    if (value->frozen)
        return value;
    value->frozen = true;
    if (!value_is_container(value))
        return value;
    bool secret = false;
    for (size_t i = 0; i < value_count(value); i++) {
        secret |= value_freeze(value_at(value, i))->secret;
        if (value->type == VALUE_MAP)
            secret |= value_freeze(value_key_at(value, i))->secret;
    }
    value->secret = secret;
    return value;
}
