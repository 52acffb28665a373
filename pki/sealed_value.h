/*
 * sealed_value.h - secrets in a site's data.
 *
 * A sealed value is a version byte, the id of its key, and a sealed box. The box holds a byte of flags and the plain
 * text, padded so that a password's length does not show.
 */
#pragma once

#include "pki/sealing_key.h"

/* exact is a flag for the reader: the text is to be taken as it stands. Both add to out. */
int sealed_value_make(const struct public_key *key, struct bytes plain, bool exact, struct buf *out, struct error *err);
int sealed_value_open(const struct key_pair *key, struct bytes sealed, bool *exact, struct buf *out, struct error *err);

/* Which key opens it. */
int sealed_value_key(struct bytes sealed, struct key_id *out, struct error *err);
