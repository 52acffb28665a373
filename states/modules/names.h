/* names.h - sets of names, such as a group's members, as lists of strings. NULL is an empty one. */
#pragma once

#include "common/value.h"

/* The names of base and then of more, less those of less, without repeats. */
struct value *names_combine(struct arena *arena, const struct value *base, const struct value *more,
                            const struct value *less);

/* Whatever their order. */
bool names_equal(struct arena *arena, const struct value *a, const struct value *b);

/* With commas between them. */
const char *names_join(struct arena *arena, const struct value *names);
