#include "pki/digest.h"

#include <endian.h>
#include <sodium.h>
#include <stdatomic.h>

_Static_assert(sizeof(struct hasher) >= sizeof(crypto_generichash_state), "struct hasher is too small");

enum { SLOT_EMPTY, SLOT_FILLING, SLOT_FULL };

void hasher_start(struct hasher *hasher)
{
    crypto_generichash_init((crypto_generichash_state *)hasher, NULL, 0, DIGEST_BYTES);
}

void hasher_add(struct hasher *hasher, struct bytes data)
{
    crypto_generichash_update((crypto_generichash_state *)hasher, (const uint8_t *)data.data, data.length);
}

void hasher_add_field(struct hasher *hasher, struct bytes data)
{
    uint64_t length = htole64(data.length);
    hasher_add(hasher, BYTES(length));
    hasher_add(hasher, data);
}

struct digest hasher_finish(struct hasher *hasher)
{
    struct digest digest;
    crypto_generichash_final((crypto_generichash_state *)hasher, digest.bytes, DIGEST_BYTES);
    return digest;
}

struct digest digest_bytes(struct bytes data)
{
    struct digest digest;
    crypto_generichash(digest.bytes, DIGEST_BYTES, (const uint8_t *)data.data, data.length, NULL, 0);
    return digest;
}

struct digest digest_of_fields(const struct bytes *fields, size_t count)
{
    struct hasher hasher;
    hasher_start(&hasher);
    for (size_t i = 0; i < count; i++)
        hasher_add_field(&hasher, fields[i]);
    return hasher_finish(&hasher);
}

static void add_value(struct hasher *hasher, const struct value *value)
{
    bool secret = !value_is_container(value) && value->secret;
    uint8_t tag[] = { value->type, secret, value->binary, value->tuple, value->type == VALUE_BOOL && value->boolean };
    hasher_add(hasher, BYTES(tag));
    if (value->type == VALUE_STRING) {
        hasher_add_field(hasher, value->string);
    } else if (value->type == VALUE_INT || value->type == VALUE_FLOAT) {
        hasher_add(hasher, BYTES(value->integer));
    } else if (value_is_container(value)) {
        struct digest digest = digest_value(value);
        hasher_add(hasher, BYTES(digest));
    }
}

static struct digest compute(const struct value *value)
{
    struct hasher hasher;
    hasher_start(&hasher);
    if (value_is_container(value)) {
        uint8_t tag[] = { value->type, value->tuple };
        hasher_add(&hasher, BYTES(tag));
        for (size_t i = 0; i < value_count(value); i++) {
            if (value->type == VALUE_MAP)
                add_value(&hasher, value_key_at(value, i));
            add_value(&hasher, value_at(value, i));
        }
    } else if (value) {
        add_value(&hasher, value);
    }
    return hasher_finish(&hasher);
}

struct digest digest_value(const struct value *value)
{
    if (!value_is_container(value) || !value->frozen)
        return compute(value);
    struct digest_slot *slot = value_digest_slot(value);
    struct digest digest;
    if (atomic_load(&slot->state) == SLOT_FULL) {
        memcpy(digest.bytes, slot->bytes, DIGEST_BYTES);
        return digest;
    }
    /* Threads that race all compute the same answer, and one of them stores it. */
    digest = compute(value);
    int expected = SLOT_EMPTY;
    if (atomic_compare_exchange_strong(&slot->state, &expected, SLOT_FILLING)) {
        memcpy(slot->bytes, digest.bytes, DIGEST_BYTES);
        atomic_store(&slot->state, SLOT_FULL);
    }
    return digest;
}
