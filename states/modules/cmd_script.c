#include "states/modules/cmd_script.h"

#include "common/fileio.h"
#include "common/utf8.h"
#include "pki/random.h"
#include "states/host/accounts.h"
#include "states/host/download.h"

#include <sys/statvfs.h>
#include <unistd.h>

int script_find(struct arena *arena, const struct host *host, const struct state *state, const char *source,
                struct script *out, struct error *err)
{
    *out = (struct script){ source, state->content_count > 0 ? state->contents : NULL };
    const char *path = source ? source : "";
    if (out->content || url_is_remote(path))
        return 0;
    path += starts_with(path, "file://") ? strlen("file://") : 0;
    if (*path != '/')
        return error_set(err, "the source must be a URL or an absolute path");
    struct place *place;
    if (place_find(arena, host, path, FOLLOW, &place, err) < 0)
        return -1;
    if (!place_exists(place))
        return error_missing(err, "the script %s does not exist", path);
    struct bytes text;
    if (place_read(arena, place, &text, err) < 0)
        return -1;
    out->content = content_of(arena, text);
    return 0;
}

/* A temporary name in a directory where programs may run, which on a hardened host is not /tmp. */
static int place_script(struct arena *arena, const struct host *host, struct place **out, struct error *err)
{
    static const char *const directories[] = { "/tmp", "/var/tmp", "/var/cache", "" };
    for (size_t i = 0; i < COUNT(directories); i++) {
        const char *path = arena_printf(arena, "%s/.reeve-script-%s", directories[i], id_new().text);
        struct statvfs system;
        if (place_find(arena, host, path, NO_FOLLOW, out, err) == 0 && !(*out)->gap &&
            fstatvfs((*out)->dir, &system) == 0 && !(system.f_flag & (ST_NOEXEC | ST_RDONLY)))
            return 0;
    }
    return error_set(err, "neither /tmp, /var/tmp, /var/cache nor / can hold a script that runs");
}

struct script_file {
    int fd;
    bool begun;
};

/* The shell would only say that such a script, or its interpreter, is not found. */
static int check_first_line(struct bytes start, struct error *err)
{
    const char *end = memchr(start.data, '\n', start.length);
    if (utf8_skip_bom(start).length < start.length)
        return error_set(err, "the script starts with a byte-order mark; save it without one");
    if (end && end > start.data && end[-1] == '\r' && !memchr(start.data, '\0', (size_t)(end - start.data)))
        return error_set(err, "the script's lines end in CRLF; save it with plain newlines");
    return 0;
}

static int write_piece(void *context, struct bytes piece, struct error *err)
{
    struct script_file *file = context;
    if (!file->begun && piece.length > 0 && check_first_line(piece, err) < 0)
        return -1;
    file->begun = true;
    return fd_write_all(file->fd, piece, err);
}

int script_write(struct arena *arena, const struct host *host, const struct script *script, const char *owner,
                 const struct place **copy, struct error *err)
{
    struct place *place;
    const struct user *user = NULL;
    struct download download = { script->source, .content = script->content };
    if ((!script->content && download_fetch(arena, &download, err) < 0) || place_script(arena, host, &place, err) < 0 ||
        (owner && user_require(host, owner, &user, err) < 0))
        return -1;
    AUTO_CLOSE int fd = openat(place->dir, place->name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0);
    if (fd < 0)
        return error_errno(err, errno, "making %s", place->path);
    *copy = place;
    if (content_stream(download.content, write_piece, &(struct script_file){ fd }, err) < 0)
        return error_wrap(err, "writing %s", place->path);
    if (fchmod(fd, 0500) < 0 || (user && fchown(fd, user->uid, (gid_t)-1) < 0))
        return error_errno(err, errno, "handing over %s", place->path);
    return 0;
}

void script_remove(const struct place **copy)
{
    if (*copy)
        unlinkat((*copy)->dir, (*copy)->name, 0);
}
