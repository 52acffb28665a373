/*
 * keys.h - key pairs, and the files that their seeds are kept in.
 *
 * A key has one use: signing, boxing or CURVE. Whoever holds a secret wipes it with explicit_bzero.
 */
#pragma once

#include "common/error.h"

#define KEY_BYTES 32

struct public_key {
    uint8_t bytes[KEY_BYTES];
};

struct secret {
    uint8_t bytes[KEY_BYTES];
};

/* Ed25519 */
struct signer {
    struct public_key public;
    uint8_t secret[2 * KEY_BYTES];
};

/* X25519, for boxes or for CURVE */
struct key_pair {
    struct public_key public;
    struct secret secret;
};

void secret_wipe(struct secret *secret);
#define AUTO_SECRET AUTO(secret_wipe)

/* Keyed BLAKE2b: a secret of its own for each purpose. */
struct secret secret_derive(const struct secret *parent, struct bytes purpose);

void signer_from_seed(const struct secret *seed, struct signer *out);
void key_pair_from_seed(const struct secret *seed, struct key_pair *out);

/* Reads the key file name in dir. If it is missing and may_create is set, makes it, private from the start. */
int secret_load(int dir, const char *name, bool may_create, struct secret *out, struct error *err);
int signer_load(int dir, const char *name, bool may_create, struct signer *out, struct error *err);
int key_pair_load(int dir, const char *name, bool may_create, struct key_pair *out, struct error *err);

static inline bool key_equal(const struct public_key *a, const struct public_key *b)
{
    return memcmp(a, b, sizeof(*a)) == 0;
}

/* A short name for a key, for people to compare. */
struct fingerprint {
    char text[33];
};
struct fingerprint key_fingerprint(const struct public_key *key);
