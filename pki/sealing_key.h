/*
 * sealing_key.h - the files of the keys that seal and open the secrets in a site's data.
 *
 * A key file is one line: a label, the key in base64, and its id, which also guards against a slip in copying.
 */
#pragma once

#include "pki/keys.h"

/* The start of the public key's fingerprint. */
struct key_id {
    char text[17];
};
struct key_id key_id_of(const struct public_key *key);

/* Both add a key file's text to out. */
void sealing_key_generate(struct public_key *public, struct buf *out);
void sealing_key_write_public(const struct public_key *key, struct buf *out);

/* Whether text is meant as a private key file, sound or not. */
bool sealing_key_is_private(struct bytes text);

/* path is for messages. */
int sealing_key_read_private(const char *path, struct bytes text, struct key_pair *out, struct error *err);
int sealing_key_read_public(const char *path, struct bytes text, struct public_key *out, struct error *err);
