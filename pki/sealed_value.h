/*
 * sealed_value.h - secrets in a site's data, and the files of the keys that seal and open them.
 *
 * A sealed value is a version byte, the id of its key, and a sealed box. The box holds a byte of flags and the plain
 * text, padded so that a password's length does not show. A key file is one line: a label, the key in base64, and
 * the id, which also guards against a slip in copying.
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

/* exact is a flag for the reader: the text is to be taken as it stands. Both add to out. */
int sealed_value_make(const struct public_key *key, struct bytes plain, bool exact, struct buf *out, struct error *err);
int sealed_value_open(const struct key_pair *key, struct bytes sealed, bool *exact, struct buf *out, struct error *err);

/* Which key opens it. */
int sealed_value_key(struct bytes sealed, struct key_id *out, struct error *err);
