/* alike.h - records about nodes, gathered into groups that read the same. */
#pragma once

#include "common/value.h"

/*
 * Adds record to the group with that likeness in groups, a map of lists in the order of their first records. likeness
 * is any value. Returns the size of the group.
 */
size_t alike_add(struct arena *arena, struct value *groups, const struct value *likeness, const struct value *record);

/* A map with those of record's fields that keys names. keys ends with NULL. */
struct value *alike_fields(struct arena *arena, const struct value *record, const char *const *keys);

/* The "node" of each record, as host ranges. */
const char *alike_nodes(struct arena *arena, const struct value *records);

/* The earliest and the latest of the records' times under key, to the second. Both are NULL if none has one. */
struct span {
    const char *first, *last;
};
struct span alike_span(struct arena *arena, const struct value *records, const char *key);
