#include "master/cli/site_export.h"

#include "common/fileio.h"

#include <errno.h>
#include <libgen.h>
#include <unistd.h>

static bool is_link(const struct tree_file *file)
{
    return file && ends_with(file->path, "/") && file->content.length > 0;
}

/* The tree also has what a link leads to, under the link's own path. */
static bool lies_in_link(const struct tree *tree, const char *path)
{
    AUTO_FREE char *prefix = xprintf("%s/", path);
    for (char *slash; (slash = strrchr(prefix, '/')); *slash = '\0') {
        slash[1] = '\0';
        if (!streq(prefix, path) && is_link(tree_find(tree, prefix)))
            return true;
    }
    return false;
}

static int write_entry(const char *dir, const struct tree_file *file, struct error *err)
{
    AUTO_FREE char *path = xprintf("%s/%s", dir, file->path);
    AUTO_FREE char *parent = xstrdup(path);
    if (dir_make_path(dirname(parent), 0755, err) < 0)
        return -1;
    if (is_link(file)) {
        path[strlen(path) - 1] = '\0';
        return symlink(file->content.data, path) < 0 ? error_errno(err, errno, "making %s", path) : 0;
    }
    if (ends_with(path, "/"))
        return dir_make_path(path, 0755, err);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, file->executable ? 0755 : 0644);
    if (fd < 0)
        return error_errno(err, errno, "making %s", path);
    return tree_file_write(file, fd, err) < 0 ? error_wrap(err, "%s", path) : 0;
}

int site_export(const struct tree *tree, const char *dir, struct value *outside, struct error *err)
{
    for (const struct tree_file *file = tree->files; file < tree->files + tree->count; file++) {
        if (starts_with(file->path, TREE_LIBRARY) || lies_in_link(tree, file->path))
            continue;
        if (file->path[0] == '/' || starts_with(file->path, "../") || strstr(file->path, "/../"))
            map_set_bool(outside, file->path, true);
        else if (write_entry(dir, file, err) < 0)
            return -1;
    }
    return 0;
}
