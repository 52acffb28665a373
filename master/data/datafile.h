/* datafile.h - a site's data files, each parsed once, when it is first needed. Any thread may ask. */
#pragma once

#include "common/regex.h"
#include "common/value.h"
#include "master/data/hierarchy.h"
#include "master/template/template.h"

struct datafiles;

/* It lives in arena, which it does not allocate from again. */
struct datafiles *datafiles_new(struct arena *arena, const struct tree *tree);

/* Whether a level with that backend renders the file for each node, instead of reading it. */
bool datafile_is_template(const struct tree_file *file, enum backend backend);

/* The settled top-level map of a file of the tree. An empty file gives an empty map. */
int datafile_map(struct datafiles *files, const struct tree_file *file, enum backend backend, const struct value **out,
                 struct error *err);

int datafile_template(struct datafiles *files, const struct tree_file *file, const struct template **out,
                      struct error *err);

/* A pattern of lookup_options, compiled once for all nodes. */
int datafile_regex(struct datafiles *files, const struct value *pattern, const struct regex **out, struct error *err);
