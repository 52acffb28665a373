/* tags.h - tags as they are typed. */
#pragma once

#include "common/value.h"

/* words is a list of texts such as "a,b". Gives the tags in those from number first on. */
struct value *tags_split(struct arena *arena, const struct value *words, size_t first);
