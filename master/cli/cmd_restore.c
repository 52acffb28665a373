/* reeve restore */
#include "common/clock.h"
#include "common/daemon.h"
#include "common/dirtree.h"
#include "common/fileio.h"
#include "common/hostrange.h"
#include "common/log.h"
#include "common/msgpack.h"
#include "common/shell_word.h"
#include "master/cli/remote.h"
#include "master/cli/site_export.h"
#include "master/cli/terminal.h"
#include "master/server/authority.h"
#include "master/server/revision.h"
#include "master/store/recovery.h"
#include "proto/backup.h"

#include <errno.h>
#include <grp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* No master starts on a directory that is marked so, as it is left if the restore is killed. */
#define UNFINISHED "unfinished restore"
#define JOURNAL_LIMIT MIB(1024)

struct settings {
    struct remote_settings remote;
    const char *journal, *site, *root_key;
};

static const struct option_spec options[] = {
    { "journal", OPTION_TEXT, offsetof(struct settings, journal), "FILE",
      "The old master's journal, to replay the enrolments and revocations made since the backup." },
    { "site", OPTION_TEXT, offsetof(struct settings, site), "DIR", "Also write the site to this empty directory." },
    { "root-key", OPTION_TEXT, offsetof(struct settings, root_key), "FILE",
      "The master's root.key, if it was kept offline." },
    REMOTE_OPTIONS,
    { 0 },
};

/* A directory that the restore fills, and that it leaves as it was if it fails. */
struct destination {
    const char *path;
    bool existed;
    int fd;
};

struct restore {
    struct arena *arena;
    const struct settings *settings;
    const char *path;
    int file;
    struct buf journal;
    struct secret root_seed;
    struct destination state, site;
    struct value *manifest, *outcome;
};

static void restore_close(struct restore *self)
{
    close_fd(&self->file);
    close_fd(&self->state.fd);
    close_fd(&self->site.fd);
    buf_free(&self->journal);
    secret_wipe(&self->root_seed);
}

static int open_inputs(struct restore *self, struct error *err)
{
    const struct settings *settings = self->settings;
    if ((self->file = open(self->path, O_RDONLY | O_CLOEXEC)) < 0)
        return error_errno(err, errno, "opening %s", self->path);
    if (settings->journal && file_read(AT_FDCWD, settings->journal, JOURNAL_LIMIT, &self->journal, err) < 0)
        return error_wrap(err, "--journal");
    if (settings->root_key && secret_load(AT_FDCWD, settings->root_key, false, &self->root_seed, err) < 0)
        return error_wrap(err, "--root-key");
    return 0;
}

/* Root may restore into a directory of the master's own user, who must then own all that is in it. */
static int become_owner(const char *path, struct error *err)
{
    struct stat status;
    if (geteuid() != 0 || stat(path, &status) < 0 || status.st_uid == 0)
        return 0;
    if (setgroups(0, NULL) < 0 || setgid(status.st_gid) < 0 || setuid(status.st_uid) < 0)
        return error_errno(err, errno, "becoming uid %u, who owns %s", status.st_uid, path);
    memory_keep_private();
    return 0;
}

/* The root of a file system counts as empty. */
static bool is_ours(const struct value *name)
{
    return !streq(value_text(name), "lost+found");
}

static int check_empty(struct arena *arena, struct destination *destination, struct error *err)
{
    AUTO_CLOSE int dir = open(destination->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct value *names;
    destination->existed = dir >= 0;
    if (dir < 0)
        return errno == ENOENT ? 0 : error_errno(err, errno, "%s", destination->path);
    if (dir_list(arena, dir, &names, err) < 0)
        return -1;
    FOR_EACH_ITEM(name, names)
        if (is_ours(name))
            return error_set(err, "%s is not empty; a restore overwrites nothing, not even one that was cut short",
                             destination->path);
    return 0;
}

static void undo(struct arena *arena, const struct destination *destination)
{
    struct value *names = NULL;
    struct error err;
    if (destination->fd < 0)
        return;
    if (dir_list(arena, destination->fd, &names, &err) < 0)
        log_error(&err);
    FOR_EACH_ITEM(name, names)
        if (is_ours(name) && dirtree_remove(destination->fd, value_text(name), &err) < 0)
            log_error(&err);
    if (!destination->existed)
        rmdir(destination->path);
}

static int unpack_state(struct restore *self, struct error *err)
{
    AUTO_BUF struct buf manifest = { 0 };
    const int dir = self->state.fd = state_dir_open(self->state.path, UNFINISHED, err);
    if (dir < 0)
        return -1;
    if (backup_unpack(self->file, dir, err) < 0 || file_read(dir, BACKUP_MANIFEST, MIB(1), &manifest, err) < 0 ||
        msgpack_read_record(self->arena, buf_bytes(&manifest), "backup", BACKUP_FORMAT, &self->manifest, err) < 0)
        return error_wrap(err, "%s", self->path);
    return dirtree_remove(dir, BACKUP_MANIFEST, err);
}

/* Agents refuse the backup's keys if they have seen later ones, and those may have been dropped as stolen. */
static int renew_keys(struct restore *self, struct error *err)
{
    bool renewed = authority_rotate(self->state.fd, self->settings->root_key ? &self->root_seed : NULL, true, err) == 0;
    map_set_bool(self->outcome, "keys_rotated", renewed);
    return renewed || err->errnum == ENOKEY ? 0 : -1;
}

static int recover_database(struct restore *self, struct error *err)
{
    AUTO(authority_close) struct authority keys = { 0 };
    const struct journal_text journal = { self->settings->journal, buf_bytes(&self->journal) };
    const int64_t taken = map_int(self->manifest, "taken", 0);
    map_set_text(self->outcome, "taken", timestamp_of(taken).text);
    map_set_bool(self->outcome, "journal_replayed", journal.path != NULL);
    if (authority_open(self->state.fd, &keys, err) < 0 ||
        store_recover(self->state.path, taken, &journal, &keys.list.root, self->arena, self->outcome, err) < 0)
        return -1;
    /* So that this backup can be restored once more, with all that happened before and after. */
    return journal.path ? file_replace(self->state.fd, "journal", journal.text, err) : 0;
}

static int write_site(struct restore *self, const struct revision *revision, struct error *err)
{
    struct value *outside = value_map(self->arena);
    if (dir_make_path(self->site.path, 0700, err) < 0)
        return -1;
    if ((self->site.fd = open(self->site.path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
        return error_errno(err, errno, "%s", self->site.path);
    if (site_export(&revision->tree, self->site.path, outside, err) < 0)
        return -1;
    if (value_count(outside) > 0)
        log_warning("%zu files that lay outside the site were not written, such as %s; put them back before you start "
                    "the master",
                    value_count(outside), value_text(value_key_at(outside, 0)));
    return 0;
}

static int restore_site(struct restore *self, struct error *err)
{
    struct revision *revision;
    if (revision_load_current(self->arena, self->state.fd, &revision, err) < 0)
        return -1;
    if (!revision)
        return error_set(err, "%s holds no revision", self->path);
    map_set_text(self->outcome, "revision", revision->id.text);
    return self->site.path && write_site(self, revision, err) < 0 ? error_wrap(err, "--site") : 0;
}

static void add_option(struct buf *command, const char *option, const char *word)
{
    buf_printf(command, " --%s ", option);
    shell_word_add(command, word);
}

static const char *start_command(const struct restore *self)
{
    AUTO_BUF struct buf command = { 0 };
    const char *advertised = map_text(self->manifest, "advertised"), *site = map_text(self->manifest, "site");
    const char *port = advertised ? strrchr(advertised, ':') : NULL;
    buf_add_text(&command, "reeve-master");
    add_option(&command, "state-dir", self->state.path);
    add_option(&command, "site", self->site.path ? self->site.path : site ? site : "DIR");
    if (port) {
        add_option(&command, "listen",
                   arena_printf(self->arena, "%s%s", *advertised == '[' ? "[::]" : "0.0.0.0", port));
        add_option(&command, "advertise", advertised);
    }
    if (map_text(self->manifest, "environment"))
        add_option(&command, "environment", map_text(self->manifest, "environment"));
    FOR_EACH_ITEM(name, map_get(self->manifest, "secret_keys"))
        add_option(&command, "secret-key",
                   arena_printf(self->arena, "%s/" BACKUP_SECRET_KEYS "/%s", self->state.path, value_text(name)));
    return arena_strdup(self->arena, command.data);
}

static void print_names(const char *label, const struct value *names)
{
    AUTO_BUF struct buf ranges = { 0 };
    hostrange_fold(names, &ranges);
    printf("  %s: %s\n", label, ranges.length ? ranges.data : "none");
}

static void print_outcome(const struct restore *self)
{
    const struct value *outcome = self->outcome;
    AUTO_BUF struct buf command = { 0 };
    printf("Restored the backup of %s. Open jobs are cancelled, deploys are halted, and tokens are void.\n",
           map_text(outcome, "taken"));
    print_names("nodes", map_get(outcome, "nodes"));
    if (map_bool(outcome, "journal_replayed")) {
        print_names("enrolled since, by the journal", map_get(outcome, "enrolled_since"));
        print_names("keys that died since, by the journal", map_get(outcome, "dismissed_since"));
    }
    terminal_add(&command, COLOUR_NONE, bytes_of(map_text(outcome, "start")));
    printf("Results, tags, pauses and deploys are as they were at the backup.\n"
           "Make sure that the old master stays down. Then start this one where the agents look for it, adding any\n"
           "other options that the old one had, such as --journal:\n  %s\n",
           command.data);
}

static void warn_of_losses(const struct value *outcome)
{
    if (!map_bool(outcome, "journal_replayed"))
        log_warning("no --journal was given. Keys that were revoked, replaced or removed since %s have come back: "
                    "revoke them again. Hosts that enrolled since then must join again",
                    map_text(outcome, "taken"));
    if (!map_bool(outcome, "keys_rotated"))
        log_warning("the backup has no root key. If the keys were rotated after it was made, agents refuse this master "
                    "until you run 'reeve key rotate --drop-old --root-key FILE'");
}

static int restore(const struct invocation *call, struct error *err)
{
    const struct settings *settings = call->settings;
    AUTO(restore_close)
    struct restore self = {
        call->arena,
        settings,
        value_at(call->operands, 0)->string.data,
        .file = -1,
        .state = { remote_state_dir(call), .fd = -1 },
        .site = { settings->site, .fd = -1 },
        .outcome = value_map(call->arena),
    };
    umask(077);
    signal(SIGXFSZ, SIG_IGN);
    if (open_inputs(&self, err) < 0 || become_owner(self.state.path, err) < 0 ||
        check_empty(call->arena, &self.state, err) < 0 ||
        (self.site.path && check_empty(call->arena, &self.site, err) < 0))
        return -1;
    if (unpack_state(&self, err) < 0 || recover_database(&self, err) < 0 || renew_keys(&self, err) < 0 ||
        restore_site(&self, err) < 0 || state_dir_mark(self.state.fd, "master", err) < 0) {
        undo(call->arena, &self.site);
        undo(call->arena, &self.state);
        return error_wrap(err, "nothing was restored");
    }
    map_set_text(self.outcome, "start", start_command(&self));
    if (call->json)
        print_json(self.outcome);
    else
        print_outcome(&self);
    fflush(stdout);
    warn_of_losses(self.outcome);
    return EXIT_OK;
}

const struct command command_restore = {
    .name = "restore",
    .operands = "FILE",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Make a master's state directory from a backup.",
    .details = "It needs no master. --state-dir must be empty, or not be there yet.",
    .options = options,
    .settings_size = sizeof(struct settings),
    .run = restore,
};
