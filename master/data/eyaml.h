/* eyaml.h - decrypts the ENC[...] blocks in data. Each is opened once for a site. Any thread may ask. */
#pragma once

#include "master/data/block.h"
#include "master/data/site.h"

struct eyaml;

/* Loads the keys in options. It lives in arena, which it does not allocate from again. */
int eyaml_new(struct arena *arena, const struct site_options *options, struct eyaml **out, struct error *err);

struct plain_text {
    struct bytes bytes; /* lasts as long as the site */
    bool exact;         /* else it is as eyaml has it: a final newline is dropped, and %{...} is filled in */
};

/* key_file, the level's own PKCS7 key or NULL, is read when it is first needed and tried before the others. */
int eyaml_open(struct eyaml *eyaml, const char *key_file, const struct block *block, struct plain_text *out,
               struct error *err);

/*
 * Gives text, a string from a level with that backend, with its blocks decrypted: a new and secret string, or text
 * itself if it has none. The new one is literal unless it is to be interpolated.
 */
int eyaml_decrypt(struct arena *arena, struct eyaml *eyaml, enum backend backend, const char *key_file,
                  const struct value *text, const struct value **out, struct error *err);

/* Whether a string holds what keys_optional puts in the place of a secret, so that its real text is unknown. */
bool eyaml_is_opaque(const struct value *text);
