/* merge.h - how the values of several levels become one. Results share what did not change, and are not frozen. */
#pragma once

#include "common/value.h"

enum merge {
    MERGE_DEFAULT, /* as lookup_options say, else first */
    MERGE_FIRST,
    MERGE_UNIQUE,
    MERGE_HASH,
    MERGE_DEEP,
};
int merge_parse(const char *name, enum merge *out, struct error *err);
const char *merge_name(enum merge merge);

struct strategy {
    enum merge kind;
    const char *knockout_prefix; /* or NULL */
    bool sort_merged_arrays, merge_hash_arrays;
    struct pos pos; /* in lookup_options, if it came from there */
};

/* Reads the "merge" of an entry of lookup_options: a name, a map with "strategy", or NULL. */
int strategy_read(const struct value *setting, struct strategy *out, struct error *err);

/*
 * Folds value into *result, which starts as NULL; higher levels come first. count is the number of places that the
 * fold tries, found or not: Puppet treats a fold over a single place differently.
 */
int merge_fold(struct arena *arena, const struct strategy *strategy, size_t count, const struct value **result,
               const struct value *value, struct error *err);

/* Salt's merge: maps recursively, and for anything else high wins. Either may be NULL. */
const struct value *merge_overlay(struct arena *arena, const struct value *low, const struct value *high);
