/* pillar.h - Salt's pillar files: Jinja that yields YAML, and may include other such files. */
#pragma once

#include "master/data/node.h"

/* The key, beside Salt's "include", that maps tags to the files that their nodes get. */
#define PILLAR_BY_TAG "include_by_tag"

/* Gives a settled map. Imports and includes count from datadir. */
int pillar_render(struct arena *arena, const struct node *node, const char *datadir, const struct tree_file *file,
                  const struct value **out, struct error *err);
