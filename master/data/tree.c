#include "master/data/tree.h"

void tree_add(struct arena *arena, struct tree *tree, struct tree_file file)
{
    PUSH(arena, tree->files, tree->count, file);
}

static int compare_files(const void *a, const void *b)
{
    return strcmp(((const struct tree_file *)a)->path, ((const struct tree_file *)b)->path);
}

void tree_finish(struct tree *tree)
{
    if (tree->count > 0)
        qsort(tree->files, tree->count, sizeof(*tree->files), compare_files);
}

/* How many paths sort before prefix, or with inclusive, also start with it. */
static size_t count_before(const struct tree *tree, struct bytes prefix, bool inclusive)
{
    size_t low = 0, high = tree->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (strncmp(tree->files[middle].path, prefix.data, prefix.length) < (inclusive ? 1 : 0))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct tree_file *tree_find(const struct tree *tree, const char *path)
{
    size_t index = count_before(tree, bytes_of(path), false);
    return index < tree->count && streq(tree->files[index].path, path) ? &tree->files[index] : NULL;
}

struct tree tree_below(const struct tree *tree, const char *prefix)
{
    size_t first = count_before(tree, bytes_of(prefix), false), end = count_before(tree, bytes_of(prefix), true);
    return (struct tree){ first < end ? &tree->files[first] : NULL, end - first };
}

const char *tree_clean_path(struct arena *arena, const char *path)
{
    char *clean = arena_strdup(arena, path), *start = clean + (*path == '/'), *end = start;
    size_t depth = 0; /* components that ".." can take back */
    for (size_t length; *path; path += length + (path[length] == '/')) {
        length = strcspn(path, "/");
        bool up = length == 2 && starts_with(path, "..");
        if (up && depth > 0) {
            char *slash = memrchr(start, '/', (size_t)(end - start));
            end = slash ? slash : start;
            depth--;
        } else if (length > 1 || (length == 1 && *path != '.')) {
            if (end > start)
                *end++ = '/';
            end = mempcpy(end, path, length);
            depth += !up;
        }
    }
    *end = '\0';
    return clean;
}
