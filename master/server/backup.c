#include "master/server/backup.h"

#include "common/dirtree.h"
#include "common/fileio.h"
#include "common/msgpack.h"
#include "master/data/hierarchy.h"
#include "master/server/client.h"
#include "master/server/routes.h"
#include "master/store/dump.h"
#include "proto/backup.h"

#include <unistd.h>

#define STAGING "backup.tmp"
#define KEY_FILE_LIMIT KIB(64)

struct backup {
    struct arena *arena;
    struct client *client;
    const struct edition *edition;
    struct value *manifest, *notices;
    int staging;
    struct dump *dump;
    struct backup_packer *packer;
    struct buf chunk;
    bool more, waiting; /* for the client to take the last chunk */
    bool failed;
    struct error failure;
};

struct backups {
    struct backup *current;
};

static void submit(struct master *master, struct workers *workers, int (*work)(struct task *task, struct error *err),
                   void (*done)(struct task *task))
{
    const struct backups *self = master->service_state[SERVICE_BACKUP];
    struct task *task = task_new(master, done);
    task->data = self->current;
    task->work = work;
    workers_submit(workers, task);
}

static void backups_close(struct master *master)
{
    struct backups *self = master->service_state[SERVICE_BACKUP];
    struct backup *backup = TAKE(self->current);
    if (!backup)
        return;
    struct arena *arena = backup->arena;
    dump_free(&backup->dump);
    close_fd(&backup->staging);
    buf_wipe(&backup->chunk);
    arena_free(&arena);
}

static int clear_staging(struct master *master, struct error *err)
{
    return dirtree_remove(master->state_dir, STAGING, err);
}

static int tidy_work(struct task *task, struct error *err)
{
    return clear_staging(task->master, err);
}

static void tidied(struct task *task)
{
    const struct backup *backup = task->data;
    if (task->result < 0)
        log_error(&task->err);
    FOR_EACH_ITEM(notice, backup->notices)
        client_notice(backup->client, value_text(notice));
    if (backup->failed)
        client_fail(backup->client, &backup->failure);
    else
        client_done(backup->client, backup->manifest);
    backups_close(task->master);
}

static void finish(struct master *master)
{
    submit(master, master->readers, tidy_work, tidied);
}

static void fail(struct task *task)
{
    struct backup *backup = task->data;
    backup->failed = true;
    backup->failure = task->err;
    error_prefix(&backup->failure, "making the backup");
    finish(task->master);
}

static int pack_work(struct task *task, struct error *err)
{
    struct backup *backup = task->data;
    buf_truncate(&backup->chunk, 0);
    int packed = backup_pack(backup->packer, &backup->chunk, err);
    backup->more = packed > 0;
    return MIN(packed, 0);
}

static void chunk_packed(struct task *task)
{
    struct backup *backup = task->data;
    if (task->result < 0) {
        fail(task);
        return;
    }
    struct value *item = value_map(task->arena);
    map_set_binary(item, "data", buf_bytes(&backup->chunk));
    client_item(backup->client, item);
    backup->waiting = true;
}

static int64_t tend(struct master *master)
{
    const struct backups *self = master->service_state[SERVICE_BACKUP];
    struct backup *backup = self->current;
    if (!backup || !backup->waiting)
        return NEVER;
    const struct client *client = backup->client;
    if (client_is_behind(client))
        return NEVER;
    backup->waiting = false;
    if (backup->more && !client_is_gone(client))
        submit(master, master->readers, pack_work, chunk_packed);
    else
        finish(master);
    return NEVER;
}

static int add_secret_key(struct backup *backup, const char *path, struct error *err)
{
    AUTO(buf_wipe) struct buf text = { 0 };
    struct value *names = map_get(backup->manifest, "secret_keys");
    const char *name = arena_printf(backup->arena, "%zu-%.200s", value_count(names) + 1, basename(path));
    if (file_read(AT_FDCWD, path, KEY_FILE_LIMIT, &text, err) < 0)
        return -1;
    AUTO_CLOSE int folder = dir_ensure(backup->staging, BACKUP_SECRET_KEYS, err);
    if (folder < 0 || file_replace(folder, name, buf_bytes(&text), err) < 0)
        return -1;
    list_add(names, value_string(backup->arena, name));
    return 0;
}

/* The master runs without these too, as long as another key fits, so one that is missing is no failure. */
static void add_level_keys(const struct master *master, struct backup *backup)
{
    struct value *seen = value_map(backup->arena);
    struct hierarchy hierarchy = { 0 };
    struct error err;
    hierarchy_read(backup->arena, &backup->edition->revision->tree, &hierarchy, &err);
    for (size_t i = 0; i < hierarchy.count; i++) {
        const struct value *option = hierarchy.levels[i].option;
        const char *path = value_text(option);
        if (hierarchy.levels[i].backend != BACKEND_EYAML || !path || map_find(seen, option))
            continue;
        map_put(seen, option, option);
        if (*path != '/')
            path = arena_printf(backup->arena, "%s/%s", master->site.dir, path);
        if (add_secret_key(backup, path, &err) < 0)
            list_add(backup->notices,
                     value_string(backup->arena,
                                  arena_printf(backup->arena, "a key that hiera.yaml names is not in the backup: %s",
                                               err.message)));
    }
}

static int copy_work(struct task *task, struct error *err)
{
    const struct master *master = task->master;
    struct backup *backup = task->data;
    int saved = dump_save(backup->dump, arena_printf(task->arena, "%s/" STAGING, master->state_path), err);
    dump_free(&backup->dump);
    if (saved < 0)
        return -1;
    FOR_EACH_ITEM(path, master->site.key_files)
        if (add_secret_key(backup, value_text(path), err) < 0)
            return -1;
    add_level_keys(master, backup);
    if (file_replace(backup->staging, BACKUP_MANIFEST, msgpack_bytes(task->arena, backup->manifest), err) < 0 ||
        backup_packer_new(backup->arena, backup->staging, &backup->packer, err) < 0)
        return -1;
    return pack_work(task, err);
}

static int link_folder(struct arena *arena, int state_dir, int staging, const char *name, struct error *err)
{
    AUTO_CLOSE int from = dir_ensure(state_dir, name, err);
    AUTO_CLOSE int to = from < 0 ? -1 : dir_ensure(staging, name, err);
    struct value *files;
    if (to < 0 || dir_list(arena, from, &files, err) < 0)
        return -1;
    FOR_EACH_ITEM(file, files) {
        const char *text = value_text(file);
        /* A root key that is kept offline may have left a link that leads nowhere. */
        if (*text == '.' || faccessat(from, text, F_OK, 0) < 0 || linkat(from, text, to, text, AT_SYMLINK_FOLLOW) == 0)
            continue;
        AUTO(buf_wipe) struct buf content = { 0 };
        if (file_read(from, text, SIZE_MAX, &content, err) < 0 || file_replace(to, text, buf_bytes(&content), err) < 0)
            return error_wrap(err, "%s", name);
    }
    return 0;
}

static int stage_work(struct task *task, struct error *err)
{
    static const char *const folders[] = { "keys", "revisions", "blobs" };
    struct master *master = task->master;
    struct backup *backup = task->data;
    if (clear_staging(master, err) < 0 || (backup->staging = dir_ensure(master->state_dir, STAGING, err)) < 0 ||
        dump_begin(master->state_path, &backup->dump, err) < 0)
        return -1;
    for (size_t i = 0; i < COUNT(folders); i++)
        if (link_folder(task->arena, master->state_dir, backup->staging, folders[i], err) < 0)
            return -1;
    return 0;
}

static void staged(struct task *task)
{
    if (task->result < 0)
        fail(task);
    else
        submit(task->master, task->master->readers, copy_work, chunk_packed);
}

/* All that was on its way to the database when the operator asked is there now. */
static void writes_done(struct task *task)
{
    struct master *master = task->master;
    struct backup *backup = task->data;
    backup->edition = master->survey.edition;
    arena_keep(backup->arena, backup->edition->arena);
    map_set_int(backup->manifest, "taken", clock_wall());
    map_set_text(backup->manifest, "revision", backup->edition->revision->id.text);
    submit(master, master->surveyor, stage_work, staged);
}

int on_backup(struct master *master, const struct peer *peer, const struct value *body, struct error *err)
{
    (void)body;
    struct backups *self = master->service_state[SERVICE_BACKUP];
    if (self->current)
        return error_set(err, "another backup is being made");
    struct arena *arena = arena_new();
    struct backup *backup = self->current = NEW(arena, struct backup);
    *backup =
        (struct backup){ arena, client_keep(arena, peer->client), .manifest = msgpack_record(arena, BACKUP_FORMAT),
                         .notices = value_list(arena), .staging = -1 };
    map_set_text(backup->manifest, "site", master->site.dir);
    map_set_text(backup->manifest, "advertised", master->advertised.text);
    map_set_text(backup->manifest, "environment", master->site.environment);
    map_set(backup->manifest, "secret_keys", value_list(arena));
    submit(master, master->writer, NULL, writes_done);
    return 0;
}

const struct service backup_service = {
    .size = sizeof(struct backups),
    .open = clear_staging,
    .tend = tend,
    .close = backups_close,
};
