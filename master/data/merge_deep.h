/* merge_deep.h - Hiera's deep merge. It follows the deep_merge gem, oddities included, since data relies on them. */
#pragma once

#include "master/data/merge.h"

/* Replaces *high with its merge over low. */
int merge_deep(struct arena *arena, const struct strategy *strategy, const struct value **high, const struct value *low,
               struct error *err);
