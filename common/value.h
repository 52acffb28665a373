/*
 * value.h - the data that flows from YAML through templates into catalogs and reports.
 *
 * Values live in arenas. Each knows where it was written and whether it is secret. Maps keep their order and take
 * keys of any type. Scalars never change. Lists and maps are shared by reference and change in place until they are
 * frozen; a frozen value may be read by any thread, and changing it aborts.
 */
#pragma once

#include "common/arena.h"
#include "common/error.h"

/* Readers refuse deeper nesting, so code that walks what they made may recurse freely. */
#define VALUE_MAX_DEPTH 128

enum value_type {
    VALUE_NULL,
    VALUE_BOOL,
    VALUE_INT,
    VALUE_FLOAT,
    VALUE_STRING, /* any bytes, with a NUL after them */
    VALUE_LIST,
    VALUE_MAP,
    VALUE_OBJECT, /* a macro, function or the like, which exists only while a template runs */
};

struct container;
struct object_type; /* defined by the template engine */

struct value {
    enum value_type type : 8;
    bool secret : 1; /* of a leaf; value_has_secret answers for any value */
    bool frozen : 1;
    bool binary : 1;  /* a string that is not text */
    bool tuple : 1;   /* a list that templates treat as Python's tuple */
    bool ordered : 1; /* a map that templates treat as Python's OrderedDict, whose keys the filter yaml does not sort */
    /* The rest, up to pos, matter only to master/data. */
    bool literal : 1;   /* data with nothing below it to interpolate, decrypt or refuse */
    bool foreign : 1;   /* a string that stands for a Ruby symbol or a huge integer, which a lookup refuses */
    bool reported : 1;  /* text to which a node's facts contributed */
    bool sensitive : 1; /* converted to Puppet's Sensitive */
    uint8_t height;     /* how deep it nests, and */
    uint32_t weight;    /* how large it is when written out */
    struct pos pos;
    union {
        bool boolean;
        int64_t integer;
        double real;
        struct bytes string;
        struct container *container;
        struct {
            const struct object_type *type;
            void *self;
        } object;
    };
};

/* Making values. Strings are copied. Set pos and secret on the result before anything else holds it. */
struct value *value_null(struct arena *arena);
struct value *value_bool(struct arena *arena, bool boolean);
struct value *value_int(struct arena *arena, int64_t integer);
struct value *value_float(struct arena *arena, double real);
struct value *value_string(struct arena *arena, const char *text); /* NULL gives null */
struct value *value_bytes(struct arena *arena, struct bytes bytes);
struct value *value_binary(struct arena *arena, struct bytes bytes);
struct value *value_list(struct arena *arena);
struct value *value_map(struct arena *arena);
struct value *value_object(struct arena *arena, const struct object_type *type, void *self);

/* These accept NULL, which stands for "absent". */
static inline bool value_is(const struct value *value, enum value_type type)
{
    return value && value->type == type;
}

static inline bool value_is_container(const struct value *value)
{
    return value_is(value, VALUE_LIST) || value_is(value, VALUE_MAP);
}

/* The string, or NULL for any other value. */
static inline const char *value_text(const struct value *value)
{
    return value_is(value, VALUE_STRING) ? value->string.data : NULL;
}

/* "null", "a boolean", "an integer", "a float", "a string", "a list", "a map": for messages. */
const char *value_type_name(enum value_type type);

/* Lists and maps. Anything else, NULL included, is empty. Past the end there is NULL. */
size_t value_count(const struct value *container);
struct value *value_at(const struct value *container, size_t index);
struct value *value_key_at(const struct value *map, size_t index);

#define FOR_EACH_ITEM(item, container)                                                                                 \
    for (size_t item##_index = 0; item##_index < value_count(container); item##_index++)                               \
        for (struct value * (item) = value_at(container, item##_index); (item); (item) = NULL)
#define FOR_EACH_ENTRY(key, item, map)                                                                                 \
    for (size_t item##_index = 0; item##_index < value_count(map); item##_index++)                                     \
        for (struct value * (key) = value_key_at(map, item##_index), *(item) = value_at(map, item##_index);            \
             (key) && (item); (key) = NULL)

/* A container holds its items by reference: they must live as long as it does. */
void list_add(struct value *list, const struct value *item);
void list_insert(struct value *list, size_t index, const struct value *item);
void list_replace(struct value *list, size_t index, const struct value *item);
void value_remove_at(struct value *container, size_t index);
void value_clear(struct value *container);

/* NULL when the key is absent or map is not a map. Keys match by value_equal, so 1 is not "1" or true. */
struct value *map_find(const struct value *map, const struct value *key);
struct value *map_get(const struct value *map, const char *key);
/* A key that is present keeps its place. */
void map_put(struct value *map, const struct value *key, const struct value *item);
void map_set(struct value *map, const char *key, const struct value *item);
/* Returns what was removed, or NULL. */
struct value *map_remove(struct value *map, const struct value *key);

/* Short forms for records. A getter gives NULL, false or the fallback for a missing key or another type. */
void map_set_text(struct value *map, const char *key, const char *text); /* NULL gives null */
void map_set_int(struct value *map, const char *key, int64_t integer);
void map_set_bool(struct value *map, const char *key, bool boolean);
void map_set_binary(struct value *map, const char *key, struct bytes bytes);
const char *map_text(const struct value *map, const char *key);
int64_t map_int(const struct value *map, const char *key, int64_t fallback);
bool map_bool(const struct value *map, const char *key);
struct bytes map_bytes(const struct value *map, const char *key);
/* Copies a string of exactly size bytes to out, or returns false. */
bool map_fixed(const struct value *map, const char *key, void *out, size_t size);

/* Same type and content. The order of a map, positions and flags do not count. */
bool value_equal(const struct value *a, const struct value *b);

/* Whether any leaf or key is secret. It reads nothing from a lazy container, and may err towards true. */
bool value_has_secret(const struct value *value);

/*
 * Roughly the bytes in a deep copy of what is neither frozen nor still to be fetched. Counting stops past limit, and
 * what nests too deeply is past it.
 */
size_t value_weight(const struct value *value, size_t limit);

/*
 * Deep, unfrozen copies, strings included; pos.file and objects are shared. The second makes every leaf secret but
 * leaves keys as they are. Both return NULL for nesting beyond VALUE_MAX_DEPTH.
 */
struct value *value_copy(struct arena *arena, const struct value *value);
struct value *value_copy_secret(struct arena *arena, const struct value *value);

/* Freezes value and all below it, and returns it. Subtrees that are frozen already cost nothing. */
const struct value *value_freeze(struct value *value);

/* Where a frozen list or map keeps the digest of its content; see pki/digest.h. */
struct digest_slot {
    _Atomic int state;
    uint8_t bytes[32];
};
struct digest_slot *value_digest_slot(const struct value *container);

/*
 * A lazy list or map fetches each item when it is first asked for, and all of them before it is counted, walked or
 * changed. From then on it is an ordinary container. To its users it is one all along.
 */
struct lazy_source {
    /* The item under key (an integer, for a list), or NULL. */
    struct value *(*fetch)(void *self, const struct value *key);
    /* A map with the same keys, or a list of the same length. Its items are ignored. */
    const struct value *(*shape)(void *self);
    /* Optional: a message that says why there is nothing under key. */
    const char *(*explain)(void *self, const struct value *key);
};
struct value *value_lazy(struct arena *arena, enum value_type type, const struct lazy_source *source, void *self);
/* What the source of a lazy map says about a key that it lacks, or NULL. */
const char *value_explain_miss(const struct value *map, const struct value *key);
