#include "master/server/journal.h"

#include "common/fileio.h"
#include "master/server/client.h"
#include "master/store/journal_line.h"

#include <errno.h>
#include <unistd.h>

struct journal {
    const char *path;
    struct workers *scribe;
};

static const struct option_spec options[] = {
    { "journal", OPTION_TEXT, offsetof(struct journal, path), "FILE",
      "Where enrolments and revocations are recorded for a restore. Default: journal, in the state directory." },
    { 0 },
};

/* Opened afresh each time, so that it follows storage that was mounted again. */
static int append(const char *path, struct bytes lines, struct error *err)
{
    AUTO_CLOSE int fd = open(path, O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC | O_NOCTTY, 0600);
    if (fd < 0)
        return error_errno(err, errno, "opening the journal %s", path);
    char last;
    off_t size = lseek(fd, 0, SEEK_END);
    bool torn = size > 0 && pread(fd, &last, 1, size - 1) == 1 && last != '\n';
    if ((torn && fd_write_all(fd, bytes_of("\n"), err) < 0) || fd_write_all(fd, lines, err) < 0)
        return error_wrap(err, "the journal %s", path);
    return fsync(fd) < 0 ? error_errno(err, errno, "syncing the journal %s", path) : 0;
}

struct writing {
    const char *path;
    struct buf lines;
    struct client *client;
    struct task *next;
};

static int write_work(struct task *task, struct error *err)
{
    const struct writing *writing = task->data;
    return writing->lines.length ? append(writing->path, buf_bytes(&writing->lines), err) : 0;
}

static void written(struct task *task)
{
    struct writing *writing = task->data;
    if (task->result < 0) {
        const char *text =
            arena_printf(task->arena, "%s; a restore would miss this change, so take a new backup", task->err.message);
        log_limited(&task->master->store_warnings, "%s", text);
        if (writing->client)
            client_notice(writing->client, text);
    }
    master_write(task->master, TAKE(writing->next));
}

static void writing_release(void *resource)
{
    struct writing *writing = resource;
    buf_free(&writing->lines);
    if (writing->next)
        task_free(writing->next);
}

void journal_write(struct master *master, const struct value *entries, struct client *client, struct task *task)
{
    const struct journal *self = master->service_state[SERVICE_JOURNAL];
    struct task *ahead = task_new(master, written);
    struct writing *writing = ahead->data = NEW(ahead->arena, struct writing);
    *writing =
        (struct writing){ self->path, .client = client ? client_keep(ahead->arena, client) : NULL, .next = task };
    arena_defer(ahead->arena, writing_release, writing);
    FOR_EACH_ITEM(entry, entries)
        journal_line_write(entry, &master->keys.list.root, &writing->lines);
    ahead->work = write_work;
    workers_submit(self->scribe, ahead);
}

static int journal_open(struct master *master, struct error *err)
{
    struct journal *self = master->service_state[SERVICE_JOURNAL];
    if (!self->path)
        self->path = arena_printf(master->arena, "%s/journal", master->state_path);
    return append(self->path, bytes_of(""), err);
}

static int journal_start(struct master *master, struct error *err)
{
    struct journal *self = master->service_state[SERVICE_JOURNAL];
    return workers_start(1, &master->mailbox, &self->scribe, err);
}

/* The mailbox is closed already, but the scribe may still have left its last task there. */
static void journal_close(struct master *master)
{
    struct journal *self = master->service_state[SERVICE_JOURNAL];
    workers_stop(&self->scribe);
    task_list_free(&master->mailbox.tasks);
}

const struct service journal_service = {
    .options = options,
    .size = sizeof(struct journal),
    .open = journal_open,
    .start = journal_start,
    .close = journal_close,
};
