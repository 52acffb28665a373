/* hashes.h - the MD5 and SHA sums that sources are published with. A sum is lower-case hexadecimal. */
#pragma once

#include "proto/catalog.h"

/* The sum in "HEX" or "sha256=HEX", or NULL. */
const char *hash_parse(struct arena *arena, const char *text);

/*
 * The sum in a file of sums for the first of names, a list of strings, that has a line there; else its first sum, or
 * NULL. A name may have directories before it.
 */
const char *hash_look_up(struct arena *arena, struct bytes listing, const struct value *names);

/* The sum of content, of the same kind as like. It runs sha256sum or one of its kin. */
int hash_content(struct arena *arena, const struct content *content, const char *like, const char **out,
                 struct error *err);
