/* glob.h - Ruby's file globs, over the paths of a tree: *, ?, [a-z], {a,b} and ** for any directories. */
#pragma once

#include "common/value.h"
#include "master/data/tree.h"

/* Adds to the list patterns one clean pattern for each choice that the braces allow. The rest take those. */
int glob_expand(struct arena *arena, const char *pattern, struct value *patterns, struct error *err);

bool glob_matches(const char *pattern, const char *path);
/* Whether something below dir could match. */
bool glob_leads_into(const char *pattern, const char *dir);

/* The directories before the first wildcard, with a final slash, or "". */
const char *glob_base(struct arena *arena, const char *pattern);

/* The files that match, in Ruby's order: by name within each directory. */
const struct tree_file **glob_find(struct arena *arena, const struct tree *tree, const char *pattern, size_t *count);

/*
 * Takes the files that the choices of pattern found, one choice after the other, and puts them in Ruby's order.
 * Returns how many are left.
 */
size_t glob_order(const char *pattern, const struct tree_file **files, size_t count);

/* Adds a pattern that matches just text. */
void glob_escape(struct bytes text, struct buf *out);
