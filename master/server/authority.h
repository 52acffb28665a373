/* authority.h - the master's keys, and their files. A rotation replaces them, so other threads work with copies. */
#pragma once

#include "pki/keylist.h"

struct authority {
    struct key_list list;
    struct buf signed_list;
    struct signer signer;
    struct key_pair box, curve;
    struct secret object_secret;
};

/* Makes all the keys on the first start. Later starts do not need keys/root.key. */
int authority_open(int state_dir, struct authority *out, struct error *err);
void authority_close(struct authority *authority);

/*
 * Makes new keys for signing and boxing, and a list that names them: in the files only, and all or nothing. root_seed
 * may be NULL if keys/root.key is there; if it is not, err->errnum is ENOKEY. With drop_old no earlier signer stays
 * valid.
 */
int authority_rotate(int state_dir, const struct secret *root_seed, bool drop_old, struct error *err);
