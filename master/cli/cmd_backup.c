/* reeve backup */
#include "common/fileio.h"
#include "common/log.h"
#include "master/cli/remote.h"
#include "pki/random.h"
#include "proto/control.h"

#include <errno.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

struct download {
    struct arena *arena;
    int file;
    int64_t size;
    const struct value *summary; /* set at the end */
};

static int take_message(struct download *self, const struct message *message, struct error *err)
{
    const struct bytes data = map_bytes(message->body, "data");
    if (map_text(message->body, "error"))
        return error_set(err, "%s", map_text(message->body, "error"));
    if (message->type == MSG_NOTICE && map_text(message->body, "text"))
        log_warning("%s", map_text(message->body, "text"));
    if (message->type == MSG_DONE)
        self->summary = value_copy(self->arena, message->body);
    self->size += (int64_t)data.length;
    return fd_write_all(self->file, data, err);
}

/* Unlike remote_call, it keeps no more than one message in memory. */
static int download(struct download *self, int master, struct error *err)
{
    AUTO(buf_wipe) struct buf stream = { 0 };
    while (!self->summary) {
        AUTO_ARENA struct arena *arena = arena_new();
        struct bytes rest = buf_bytes(&stream);
        struct message message;
        int whole = control_read(arena, &rest, ROLE_MASTER, &message, err);
        if (whole < 0 || (whole && take_message(self, &message, err) < 0))
            return -1;
        if (whole) {
            struct buf later = { 0 };
            buf_add(&later, rest.data, rest.length);
            buf_wipe(&stream);
            stream = later;
            continue;
        }
        ssize_t got = TEMP_FAILURE_RETRY(read(master, buf_extend(&stream, MIB(1)), MIB(1)));
        if (got <= 0)
            return error_set(err, "the master went away before the backup was whole");
        buf_truncate(&stream, rest.length + (size_t)got);
    }
    return fsync(self->file) < 0 ? error_errno(err, errno, "sync") : 0;
}

static int ask(const struct invocation *call, const char *path, struct error *err)
{
    AUTO_BUF struct buf request = { 0 };
    struct value *body = value_map(call->arena);
    map_set_text(body, "target", path); /* for the audit trail */
    AUTO_CLOSE int master = control_connect(remote_state_dir(call), err);
    if (master < 0 || control_write(MSG_BACKUP, body, &request, err) < 0)
        return -1;
    send(master, request.data, request.length, MSG_NOSIGNAL); /* a refusal can be read even if this fails */
    return take_fd(&master);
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
    AUTO_CLOSE int master = ask(call, path, err);
    struct download self = { call->arena, file };
    if (master < 0 || download(&self, master, err) < 0 || put_in_place(call->arena, path, err) < 0) {
        unlink(draft);
        return error_wrap(err, "no backup was written to %s", path);
    }
    struct value *summary = value_map(call->arena);
    map_set_text(summary, "file", path);
    map_set_int(summary, "bytes", self.size);
    map_set_text(summary, "revision", map_text(self.summary, "revision"));
    map_set_int(summary, "secret_keys", (int64_t)value_count(map_get(self.summary, "secret_keys")));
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
    .options = remote_option_specs,
    .settings_size = sizeof(struct remote_settings),
    .run = backup,
};
