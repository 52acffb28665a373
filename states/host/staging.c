#include "states/host/staging.h"

#include "states/host/accounts.h"
#include "states/host/scratch.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <unistd.h>

#define OPEN_DIRECTORIES 16

const char *source_local_path(const char *source)
{
    return starts_with(source, "file:///") ? source + strlen("file://") : *source == '/' ? source : NULL;
}

bool source_is_valid(const char *source)
{
    return starts_with(source, SALT_SCHEME) || url_is_remote(source) || source_local_path(source);
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *where)
{
    (void)info, (void)kind, (void)where;
    return remove(path);
}

static void remove_directory(void *path)
{
    nftw(path, remove_entry, OPEN_DIRECTORIES, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

int stage_directory(struct arena *arena, const char **out, struct error *err)
{
    char *path = arena_printf(arena, "%s/reeve-XXXXXX", scratch_directory());
    if (!mkdtemp(path))
        return error_errno(err, errno, "making a temporary directory");
    arena_defer(arena, remove_directory, path);
    *out = path;
    return 0;
}

static int find_content(struct arena *arena, const struct host *host, const struct state *state, const char *source,
                        const struct content **out, struct error *err)
{
    for (size_t i = 0; i < state->content_count; i++) {
        if (streq(state->contents[i].name, source)) {
            *out = &state->contents[i];
            return 0;
        }
    }
    if (url_is_remote(source)) {
        struct download download = { source };
        if (download_fetch(arena, &download, err) < 0)
            return -1;
        *out = download.content;
        return 0;
    }
    struct place *place = NULL;
    struct bytes bytes;
    if (source_local_path(source) && place_find(arena, host, source_local_path(source), FOLLOW, &place, err) < 0)
        return -1;
    if (!place || !place_exists(place))
        return error_missing(err, "%s does not exist", source);
    if (place_read(arena, place, &bytes, err) < 0)
        return -1;
    *out = content_of(arena, bytes);
    return 0;
}

int stage_source(struct arena *arena, const struct host *host, const struct state *state, const char *source,
                 const char *file_name, const char **out, struct error *err)
{
    AUTO_ARENA struct arena *scratch = arena_new();
    const struct content *content;
    const char *directory;
    if (stage_directory(arena, &directory, err) < 0 || find_content(scratch, host, state, source, &content, err) < 0)
        return -1;
    const char *path = *out = arena_printf(arena, "%s/%s", directory, file_name);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return error_errno(err, errno, "making a temporary file");
    return content_write(content, fd, err) < 0 ? error_wrap(err, "writing a temporary file") : 0;
}

/* The directory stays the caller's, so that the user cannot put anything in the way of its removal. */
int stage_for_user(struct arena *arena, const struct host *host, const struct state *state, const char *user,
                   const char **source, struct error *err)
{
    if (!starts_with(*source, SALT_SCHEME))
        return 0;
    const struct user *owner = NULL;
    if (host_require_whole(host, "temporary files", err) < 0 || (user && user_require(host, user, &owner, err) < 0) ||
        stage_source(arena, host, state, *source, "file", source, err) < 0)
        return -1;
    const char *directory = arena_copy(arena, *source, (size_t)(strrchr(*source, '/') - *source));
    if (owner && (chown(*source, owner->uid, (gid_t)-1) < 0 || chmod(directory, 0711) < 0))
        return error_errno(err, errno, "handing over a temporary file");
    return 0;
}
