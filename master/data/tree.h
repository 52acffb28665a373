/*
 * tree.h - the files of a site and of the class library, as they were at one moment.
 *
 * Paths are relative to the site. The library's start with TREE_LIBRARY. A finished tree never changes.
 */
#pragma once

#include "proto/catalog.h"

#define TREE_LIBRARY "<library>/"
/* A file among classes that is larger than this stays on disk, unless it is a class. */
#define TREE_LARGE MIB(16)

/* Among classes, a path with a final slash notes a link, with its target as the content, or else an empty directory. */
struct tree_file {
    const char *path;
    struct bytes content; /* with a NUL after it */
    bool executable;
    const struct content *large; /* or NULL. With it, content is empty. Only its size and digest are sure to be set */
};

struct digest tree_file_digest(const struct tree_file *file);
bool tree_files_alike(const struct tree_file *a, const struct tree_file *b);
int tree_file_write(const struct tree_file *file, int fd, struct error *err);

/* Opens a large file for as long as arena lasts. Without a digest, it is read to find that. */
int tree_open_large(struct arena *arena, int dir, const char *path, const struct digest *digest, struct tree_file *file,
                    struct error *err);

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
