/* msgpack.h - values from and to MessagePack. Positions and secrecy do not travel. */
#pragma once

#include "common/value.h"

#define MSGPACK_MAX_ITEMS 1000000

/* Adds value, which holds no objects, to out. */
void msgpack_write(const struct value *value, struct buf *out);

/* The same bytes, in arena. */
size_t msgpack_size(const struct value *value);
struct bytes msgpack_bytes(struct arena *arena, const struct value *value);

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

/* Reads one entry of a packed map, and passes over the others. NULL if there is none. */
struct value *msgpack_read_entry(struct arena *arena, struct bytes map, struct bytes key);
