/* key.h - Hiera's dotted keys, as in users.0."full name", and the %{...} tokens that hold them. */
#pragma once

#include "common/value.h"

/* Gives a list of strings and integers. The first is always a string. */
int key_split(struct arena *arena, const char *key, struct value **out, struct error *err);

/* The reverse, for a list of strings. */
const char *key_join(struct arena *arena, const struct value *segments);

/* Follows the segments from number first on. value, and *out, are NULL where there is nothing. */
int key_dig(const struct value *value, const struct value *segments, size_t first, const struct value **out,
            struct error *err);

struct token {
    size_t start, end;    /* of all of "%{...}" */
    const char *function; /* NULL for a variable */
    const char *argument; /* or the variable; "" in a token that stands for nothing */
};

/* Finds the first token in text after the one in *token, which starts as { 0 }. */
bool token_next(struct arena *arena, struct bytes text, struct token *token);
