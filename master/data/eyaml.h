/* eyaml.h - decrypts the ENC[...] blocks in data. Each is opened once for a site. Any thread may ask. */
#pragma once

#include "master/data/site.h"

struct eyaml;

/* Loads the keys in options. It lives in arena, which it does not allocate from again. */
int eyaml_new(struct arena *arena, const struct site_options *options, struct eyaml **out, struct error *err);

/*
 * Gives text, a string, with its blocks decrypted: a new and secret string, or text itself if it has none.
 * key_file, the level's own key or NULL, is read when it is first needed and tried before the others.
 */
int eyaml_decrypt(struct arena *arena, struct eyaml *eyaml, const char *key_file, const struct value *text,
                  const struct value **out, struct error *err);
