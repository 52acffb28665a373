/* msgpack.h - values from and to MessagePack. Positions and secrecy do not travel. */
#pragma once

#include "common/value.h"

#define MSGPACK_MAX_ITEMS 1000000

/* Adds value, which holds no objects, to out. */
void msgpack_write(const struct value *value, struct buf *out);

/* The same bytes in arena, and how many they would be. */
struct bytes msgpack_bytes(struct arena *arena, const struct value *value);
size_t msgpack_size(const struct value *value);

/*
 * The one reader of bytes from the wire or the disk. It takes exactly one value, and refuses extension types, repeated
 * keys, keys that are containers or NaN, and more than VALUE_MAX_DEPTH levels or MSGPACK_MAX_ITEMS items.
 */
int msgpack_read(struct arena *arena, struct bytes data, struct value **out, struct error *err);

/* Reads a map whose "format" is version. what names the thing for the error. */
int msgpack_read_record(struct arena *arena, struct bytes data, const char *what, int64_t version, struct value **out,
                        struct error *err);

/* A map that says { format: version }. */
struct value *msgpack_record(struct arena *arena, int64_t version);

/*
 * For large input of a known shape, whose values would take ten times its bytes. After a call that finds something
 * else, problem is set, and all calls give zero or NULL.
 */
struct msgpack_reader {
    struct arena *arena;
    struct bytes rest;
    size_t items;
    const char *problem;
};

/* The length of a list, whose items are to be taken next. */
size_t msgpack_take_list(struct msgpack_reader *reader);
/* It does not copy, so no NUL follows. */
struct bytes msgpack_take_string(struct msgpack_reader *reader);
int64_t msgpack_take_int(struct msgpack_reader *reader);
bool msgpack_take_bool(struct msgpack_reader *reader);
/* Any value. A string that equals the one in the same place of like, which may be NULL, is that one and not a copy. */
struct value *msgpack_take(struct msgpack_reader *reader, const struct value *like);
void msgpack_skip(struct msgpack_reader *reader, uint64_t count);

/* Reads one entry of a packed map, and passes over the others. NULL if there is none. */
struct value *msgpack_read_entry(struct arena *arena, struct bytes map, struct bytes key);
