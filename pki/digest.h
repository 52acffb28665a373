/* digest.h - BLAKE2b-256 of bytes and of values. */
#pragma once

#include "common/value.h"

#define DIGEST_BYTES 32

struct digest {
    uint8_t bytes[DIGEST_BYTES];
};

/* Holds libsodium's state without exposing its header. */
struct hasher {
    _Alignas(64) uint8_t state[384];
};

void hasher_start(struct hasher *hasher);
void hasher_add(struct hasher *hasher, struct bytes data);
/* Adds the length too, so that two fields cannot run together. */
void hasher_add_field(struct hasher *hasher, struct bytes data);
struct digest hasher_finish(struct hasher *hasher);

struct digest digest_bytes(struct bytes data);
/* Of each as by hasher_add_field. */
struct digest digest_of_fields(const struct bytes *fields, size_t count);

/*
 * Covers types, content, order and secrecy, but not positions. NULL has a digest too. A frozen list or map is hashed
 * once and remembers the result; any thread may ask.
 */
struct digest digest_value(const struct value *value);

static inline bool digest_equal(struct digest a, struct digest b)
{
    return memcmp(a.bytes, b.bytes, DIGEST_BYTES) == 0;
}
