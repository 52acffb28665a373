/*
 * tree.h - the files of a site and of the class library, as they were at one moment.
 *
 * Paths are relative to the site. The library's start with TREE_LIBRARY. A finished tree never changes.
 */
#pragma once

#include "common/arena.h"
#include "common/error.h"

#define TREE_LIBRARY "<library>/"

/* Among classes, a path with a final slash notes a link, with its target as the content, or else an empty directory. */
struct tree_file {
    const char *path;
    struct bytes content; /* with a NUL after it */
    bool executable;
};

struct tree {
    struct tree_file *files; /* sorted bytewise by path, once it is finished */
    size_t count;
};

/* path and content are borrowed. */
void tree_add(struct arena *arena, struct tree *tree, struct tree_file file);
void tree_finish(struct tree *tree);

const struct tree_file *tree_find(const struct tree *tree, const char *path);
/* The files whose paths start with prefix. */
struct tree tree_below(const struct tree *tree, const char *prefix);

/* The form that paths have in a tree: no empty or "." component, and ".." only at the start. */
const char *tree_clean_path(struct arena *arena, const char *path);
