#include "states/host/staging.h"

#include "states/host/accounts.h"
#include "states/host/place.h"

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
    const char *parent = getenv("TMPDIR");
    char *path = arena_printf(arena, "%s/reeve-XXXXXX", parent && *parent == '/' ? parent : "/var/tmp");
    if (!mkdtemp(path))
        return error_errno(err, errno, "making a temporary directory");
    arena_defer(arena, remove_directory, path);
    *out = path;
    return 0;
}

static int write_piece(void *file, struct bytes piece, struct error *err)
{
    if (fwrite(piece.data, 1, piece.length, file) != piece.length || fflush(file) != 0)
        return error_errno(err, errno, "writing a temporary file");
    return 0;
}

static int copy_source(const struct host *host, const struct state *state, const char *source, FILE *file,
                       struct error *err)
{
    for (size_t i = 0; i < state->content_count; i++)
        if (streq(state->contents[i].name, source))
            return content_stream(&state->contents[i], write_piece, file, err);
    AUTO_ARENA struct arena *scratch = arena_new();
    struct download download = { source };
    if (url_is_remote(source))
        return download_fetch(scratch, &download, err) < 0 ? -1
                                                           : content_stream(download.content, write_piece, file, err);
    struct place *place = NULL;
    struct bytes bytes;
    if (source_local_path(source) && place_find(scratch, host, source_local_path(source), FOLLOW, &place, err) < 0)
        return -1;
    if (!place || !place_exists(place))
        return error_missing(err, "%s does not exist", source);
    return place_read(scratch, place, &bytes, err) < 0 ? -1 : write_piece(file, bytes, err);
}

int stage_source(struct arena *arena, const struct host *host, const struct state *state, const char *source,
                 const char *file_name, const char **out, struct error *err)
{
    const char *directory;
    if (stage_directory(arena, &directory, err) < 0)
        return -1;
    const char *path = *out = arena_printf(arena, "%s/%s", directory, file_name);
    FILE *file = fopen(path, "wxe");
    if (!file)
        return error_errno(err, errno, "making a temporary file");
    fchmod(fileno(file), 0600);
    int status = copy_source(host, state, source, file, err);
    fclose(file);
    return status;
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
