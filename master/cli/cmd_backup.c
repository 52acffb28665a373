/* reeve backup */
#include "common/clock.h"
#include "common/fileio.h"
#include "common/log.h"
#include "master/cli/remote.h"
#include "pki/random.h"

#include <errno.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

struct download {
    int file;
    int64_t size;
    const struct value *manifest; /* set at the end */
};

/* It keeps no more than one chunk in memory. */
static int download(const struct invocation *call, struct download *self, struct error *err)
{
    AUTO(remote_close) struct remote remote = { -1 };
    /* The request names the file only for the audit trail. */
    if (remote_open(call, MSG_BACKUP, targeted_body(call), &remote, err) < 0)
        return -1;
    while (!self->manifest) {
        AUTO_ARENA struct arena *arena = arena_new();
        const struct value *body = NULL;
        int event = remote_next(arena, &remote, NEVER, -1, &body, err);
        if (event == REMOTE_GONE)
            return error_set(err, "the master went away before the backup was whole");
        const struct bytes chunk = map_bytes(body, "data");
        if (event < 0 || fd_write_all(self->file, chunk, err) < 0)
            return -1;
        self->size += (int64_t)chunk.length;
        if (event == REMOTE_DONE)
            self->manifest = value_copy(call->arena, body);
    }
    return fsync(self->file) < 0 ? error_errno(err, errno, "sync") : 0;
}

static char draft[PATH_MAX];

static void abandon(int signal_number)
{
    unlink(draft);
    raise(signal_number);
}

/* It holds the master's keys, so no part of it may be left behind. */
static int open_draft(const char *path, struct error *err)
{
    static const int signals[] = { SIGHUP, SIGINT, SIGTERM };
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return error_set(err, "%s is there already, and is not a regular file", path);
    if (snprintf(draft, sizeof draft, "%s.%s.tmp", path, id_new().text) >= (int)sizeof draft)
        return error_errno(err, ENAMETOOLONG, "%s", path);
    signal(SIGXFSZ, SIG_IGN);
    for (size_t i = 0; i < COUNT(signals); i++)
        sigaction(signals[i], &(struct sigaction){ .sa_handler = abandon, .sa_flags = (int)SA_RESETHAND }, NULL);
    int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return fd < 0 ? error_errno(err, errno, "writing %s", path) : fd;
}

static int put_in_place(struct arena *arena, const char *path, struct error *err)
{
    AUTO_CLOSE int dir = open(dirname(arena_strdup(arena, path)), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (rename(draft, path) < 0 || (dir >= 0 && fsync(dir) < 0))
        return error_errno(err, errno, "putting it in place");
    return 0;
}

static int backup(const struct invocation *call, struct error *err)
{
    const char *path = value_at(call->operands, 0)->string.data;
    AUTO_CLOSE int file = open_draft(path, err);
    if (file < 0)
        return -1;
    struct download self = { file };
    if (download(call, &self, err) < 0 || put_in_place(call->arena, path, err) < 0) {
        unlink(draft);
        return error_wrap(err, "no backup was written to %s", path);
    }
    struct value *summary = value_map(call->arena);
    map_set_text(summary, "file", path);
    map_set_int(summary, "bytes", self.size);
    map_set_text(summary, "revision", map_text(self.manifest, "revision"));
    map_set_int(summary, "secret_keys", (int64_t)value_count(map_get(self.manifest, "secret_keys")));
    if (call->json)
        print_json(summary);
    else
        log_info("wrote %s, %" PRId64 " bytes. It holds the master's keys, so guard it as you guard the master", path,
                 self.size);
    return EXIT_OK;
}

const struct command command_backup = {
    .name = "backup",
    .operands = "FILE",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Write all that a new master needs to one file, while this one goes on serving.",
    .details =
        "That is its keys, its database, its revisions of the site, and the private keys for the site's secrets.",
    ONLY_REMOTE_OPTIONS,
    .run = backup,
};
