/* decode.h - text from the encoding that a file is in, by Python's names. */
#pragma once

#include "common/value.h"

/* Replaces *text with its UTF-8, which has a NUL after it. */
int decode_text(struct arena *arena, const char *encoding, struct bytes *text, struct error *err);

/* A name in lower case and without punctuation, which Python lets stand anywhere in it. The caller frees it. */
char *encoding_plain_name(const char *name);

/* Whether two names differ only in case and punctuation. */
bool same_encoding(const char *a, const char *b);
