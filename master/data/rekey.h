/* rekey.h - the text of a site's data files, with each encrypted value sealed to one key. It writes nothing. */
#pragma once

#include "master/data/site.h"
#include "pki/keys.h"

struct rekeyed {
    const struct tree_file *file;
    struct bytes content;
    size_t values;       /* that were sealed anew; those that had the key already stay as they are */
    struct value *inert; /* a list: the lines of blocks that are no value, as in a comment, and were left alone */
};

/* Gives the files that hold a block. Fails if any value stays shut. */
int rekey_site(struct arena *arena, const struct site *site, const struct public_key *key, struct rekeyed **out,
               size_t *count, struct error *err);

/* Adds ENC[REEVE,...], on one line. exact is as in struct plain_text. */
int seal_text(const struct public_key *key, struct bytes plain, bool exact, struct buf *out, struct error *err);
