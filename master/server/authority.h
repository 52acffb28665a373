/* authority.h - the master's keys. They do not change while it runs, so any thread may use them. */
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
