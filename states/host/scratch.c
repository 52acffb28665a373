#include "states/host/scratch.h"

#include "common/fileio.h"
#include "states/host/identity.h"

#include <sys/mman.h>
#include <unistd.h>

const char *scratch_directory(void)
{
    const char *chosen = getenv("TMPDIR");
    return chosen && *chosen == '/' ? chosen : "/var/tmp";
}

int scratch_new(struct arena *arena, struct error *err)
{
    AUTO_IDENTITY struct identity acting = identity_suspend();
    const char *directory = scratch_directory();
    char *path = arena_printf(arena, "%s/.reeve-XXXXXX", directory);
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd < 0)
        return error_errno(err, errno, "making a file in %s", directory);
    unlink(path);
    return close_with(arena, fd);
}

int scratch_holding(struct arena *arena, const struct content *content, struct error *err)
{
    int fd;
    if (content->size > PLACE_MAX_HELD)
        fd = scratch_new(arena, err);
    else if ((fd = memfd_create("content", MFD_CLOEXEC)) < 0)
        return error_errno(err, errno, "making a program's input");
    else
        close_with(arena, fd);
    if (fd < 0 || content_write(content, fd, err) < 0)
        return -1;
    lseek(fd, 0, SEEK_SET);
    return fd;
}

const char *stash_path(struct arena *arena, const char *kind, const char *key)
{
    return arena_printf(arena, CACHE_DIRECTORY "/%s/%.32s", kind, digest_text(arena, digest_bytes(bytes_of(key))));
}

int stash_prepare(struct arena *arena, struct host *host, const char *path, struct place **out, struct error *err)
{
    struct place *top;
    if (place_find(arena, host, CACHE_DIRECTORY, NO_FOLLOW, &top, err) < 0 ||
        files_make_parents(host, top, NO_ATTRIBUTES, err) < 0 || place_find(arena, host, path, NO_FOLLOW, out, err) < 0)
        return -1;
    return files_make_parents(host, *out, (struct attributes){ UNDECLARED, UNDECLARED, 0700 }, err);
}

const struct content *stash_load(struct arena *arena, const struct host *host, const char *path)
{
    AUTO_IDENTITY struct identity acting = identity_suspend();
    struct place *place;
    const struct content *content;
    struct error ignored;
    bool found = place_find(arena, host, path, NO_FOLLOW, &place, &ignored) == 0 && place_exists(place) &&
                 place_content(arena, place, &content, &ignored) == 0;
    return found ? content : NULL;
}

void stash_store(struct host *host, const char *path, const struct content *content)
{
    AUTO_IDENTITY struct identity acting = identity_suspend();
    AUTO_ARENA struct arena *arena = arena_new();
    struct place *place;
    struct error ignored;
    if (stash_prepare(arena, host, path, &place, &ignored) == 0 &&
        (!place_exists(place) || place_holds(place, content, &ignored) == 0))
        files_write(host, place, &(struct file_write){ content, { UNDECLARED, UNDECLARED, 0600 } }, &ignored);
}

void stash_drop(struct host *host, const char *path)
{
    AUTO_IDENTITY struct identity acting = identity_suspend();
    AUTO_ARENA struct arena *arena = arena_new();
    struct place *place;
    struct error ignored;
    if (place_find(arena, host, path, NO_FOLLOW, &place, &ignored) == 0 && place_exists(place))
        files_remove(host, place, &ignored);
}
