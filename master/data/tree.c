#include "master/data/tree.h"

#include "common/fileio.h"
#include "common/path_text.h"

#include <errno.h>
#include <sys/stat.h>

struct digest tree_file_digest(const struct tree_file *file)
{
    return file->large ? file->large->digest : digest_bytes(file->content);
}

bool tree_files_alike(const struct tree_file *a, const struct tree_file *b)
{
    return a->large && b->large ? digest_equal(a->large->digest, b->large->digest)
                                : !a->large && !b->large && bytes_equal(a->content, b->content);
}

int tree_file_write(const struct tree_file *file, int fd, struct error *err)
{
    return file->large ? content_write(file->large, fd, err) : fd_write_all(fd, file->content, err);
}

static void close_extent(void *resource)
{
    struct extent *extent = resource;
    close_fd(&extent->fd);
}

int tree_open_large(struct arena *arena, int dir, const char *path, const struct digest *digest, struct tree_file *file,
                    struct error *err)
{
    struct extent *extent = NEW(arena, struct extent);
    struct stat info;
    extent->fd = openat(dir, path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    arena_defer(arena, close_extent, extent);
    if (extent->fd < 0 || fstat(extent->fd, &info) < 0)
        return error_errno(err, errno, "opening %s", path);
    file->content = bytes_of("");
    if (!digest)
        return content_of_extent(arena, *extent, (uint64_t)info.st_size, &file->large, err) < 0
                   ? error_wrap(err, "reading %s", path)
                   : 0;
    struct content *content = NEW(arena, struct content);
    *content = (struct content){ .name = "", .size = (uint64_t)info.st_size, .digest = *digest, .extent = extent };
    file->large = content;
    return 0;
}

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
    return path_cleaned(arena, bytes_of(path)).data;
}
