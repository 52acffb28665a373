#include "common/dirtree.h"

#include "common/fileio.h"
#include "common/value.h"

#include <errno.h>
#include <unistd.h>

static int dirtree_empty(int dir, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct value *names;
    if (dir_list(arena, dir, &names, err) < 0)
        return -1;
    FOR_EACH_ITEM(name, names)
        if (dirtree_remove(dir, value_text(name), err) < 0)
            return -1;
    return 0;
}

int dirtree_remove(int dir, const char *name, struct error *err)
{
    AUTO_CLOSE int below = openat(dir, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (below >= 0 && dirtree_empty(below, err) < 0)
        return error_wrap(err, "%s", name);
    if (unlinkat(dir, name, below >= 0 ? AT_REMOVEDIR : 0) < 0 && errno != ENOENT)
        return error_errno(err, errno, "removing %s", name);
    return 0;
}
