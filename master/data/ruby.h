/* ruby.h - values as Ruby spells and treats them, which shows in how Puppet interpolates and merges. */
#pragma once

#include "common/value.h"

/* Adds value.to_s: nothing for null or NULL, and ["a", 1] or {"a"=>1} for a container. */
void ruby_print(const struct value *value, struct buf *out);

/* Only null, false and NULL are false. */
static inline bool ruby_truth(const struct value *value)
{
    return value && value->type != VALUE_NULL && (value->type != VALUE_BOOL || value->boolean);
}

/* first | second: the items of first, then those of second, which may be NULL, each once. */
struct value *ruby_union(struct arena *arena, const struct value *first, const struct value *second);

/* map.to_a: a list of [key, item] for each entry. Anything but a map has none. */
struct value *ruby_pairs(struct arena *arena, const struct value *map);
