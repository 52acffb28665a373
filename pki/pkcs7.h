/* pkcs7.h - opens the PKCS7 envelopes that hiera-eyaml writes. Any number of threads may share a key. */
#pragma once

#include "common/arena.h"
#include "common/error.h"

struct pkcs7_key;

/* Reads a private key in PEM form that has no passphrase. It lives as long as the arena. */
int pkcs7_key_load(struct arena *arena, const char *path, const struct pkcs7_key **out, struct error *err);

/* Adds the plain text to out and returns 1, or returns 0 if the envelope is for another key. Needs no certificate. */
int pkcs7_decrypt(const struct pkcs7_key *key, struct bytes der, struct buf *out, struct error *err);
