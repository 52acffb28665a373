/* sls_root.h - a directory of SLS files, and how Salt names them: a.b is a/b.sls, else a/b/init.sls. */
#pragma once

#include "common/value.h"
#include "master/data/tree.h"

struct sls_root {
    const struct tree *tree;
    const char *prefix; /* of its paths in the tree: empty, or with a final slash */
};

/* The file at a path below the root, or NULL. */
const struct tree_file *sls_root_file(struct arena *arena, const struct sls_root *root, const char *path);

/* The file with that name, or NULL. */
const struct tree_file *sls_root_find(struct arena *arena, const struct sls_root *root, const char *name);

/* Adds to the list names, in order, those that exist and match pattern, which may be a glob. */
void sls_root_match(struct arena *arena, const struct sls_root *root, const char *pattern, struct value *names);

/* NULL unless path is that of an SLS. A dot in it would be taken for a slash, so such a file has no name. */
const char *sls_name_of_path(struct arena *arena, const char *path);

/* Reads the #! line, which says whether the file goes through Jinja before it is read as YAML. */
int sls_uses_jinja(const struct tree_file *file, bool *out, struct error *err);
