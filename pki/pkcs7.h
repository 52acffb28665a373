/* pkcs7.h - opens the PKCS7 envelopes that hiera-eyaml writes. Any number of threads may share a key. */
#pragma once

#include "common/arena.h"
#include "common/buf.h"

struct pkcs7_key;

/* Reads a private key in PEM form that has no passphrase, or gives NULL. It lives as long as the arena. */
const struct pkcs7_key *pkcs7_key_read(struct arena *arena, struct bytes pem);

bool pkcs7_is_envelope(struct bytes der);

/* Adds the plain text to out. False if the envelope is damaged or for another key. Needs no certificate. */
bool pkcs7_decrypt(const struct pkcs7_key *key, struct bytes der, struct buf *out);
