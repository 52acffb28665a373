/* salt_merge.h - Salt's ways with nested data, bounded, since a list can be made to hold itself. */
#pragma once

#include "common/value.h"

/* Fails unless value is data of a size that can be walked and copied: no macro or function, and no cycle. */
int check_plain(const struct value *value, struct error *err);

int deep_copy(struct arena *arena, const struct value *value, struct value **out, struct error *err);

/* Merges the map from into the map to, in place. Maps recurse; lists are replaced, or with merge_lists extended. */
int merge_into(struct arena *arena, struct value *to, const struct value *from, bool merge_lists, struct error *err);

/* The same into a deep copy of base. */
int merge_copy(struct arena *arena, const struct value *base, const struct value *over, bool merge_lists,
               struct value **out, struct error *err);

/*
 * By the name of one of Salt's strategies, or NULL. "overwrite" and "aggregate" replace the top-level items of base,
 * "list" pairs them, and the rest are merge_copy. Neither map is changed.
 */
int merge_by(struct arena *arena, const struct value *strategy, const struct value *base, const struct value *over,
             bool merge_lists, struct value **out, struct error *err);

/* Adds the items of from that the list to lacks. */
int add_missing(struct value *to, const struct value *from, struct error *err);

/* Follows the string "a:b:0" through maps and lists, as pillar.get does. NULL if it leads nowhere. */
struct value *traverse(struct arena *arena, struct value *root, const struct value *path, const char *delimiter);
