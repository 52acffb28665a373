/* lists.h - searching and sorting lists of values. */
#pragma once

#include "common/value.h"

/* Whether an item is equal to value. */
bool list_has(const struct value *list, const struct value *value);

typedef int value_order(const struct value *a, const struct value *b, void *context);
void list_sort_by(struct value *list, value_order *order, void *context);
/* Bytewise. What is not a string counts as an empty one. */
void list_sort_texts(struct value *list);

/* A new list of the same items, less each that is equal to the one before it. */
struct value *list_without_runs(struct arena *arena, const struct value *list);

/* The items of list that other lacks. With a field the items are maps, and what they have under it stands for them. */
struct value *items_lacking(struct arena *arena, const struct value *list, const struct value *other,
                            const char *field);

/* For what may be one value or a list of them: anything but a list is its own only item. */
static inline size_t as_list_count(const struct value *value)
{
    return value->type == VALUE_LIST ? value_count(value) : 1;
}

static inline const struct value *as_list_at(const struct value *value, size_t index)
{
    return value->type == VALUE_LIST ? value_at(value, index) : value;
}
