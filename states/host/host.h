/*
 * host.h - the machine, or the directory, that one run acts on.
 *
 * The other headers here say what can be asked of it and done to it. Questions take a const host. In a dry run the
 * foresee functions record what would have been done, and from then on the answers allow for it.
 */
#pragma once

#include "common/table.h"
#include "common/value.h"

#include <errno.h>
#include <sys/types.h>

#define DEFAULT_PATH_TIMEOUT 20000
#define DEFAULT_UMASK 022

struct host {
    struct arena *arena; /* lasts for the run */
    const char *root;    /* NULL for the whole machine */
    int root_fd;
    uid_t self;
    mode_t umask;         /* the running state's, for what it makes with no declared mode */
    int64_t path_timeout; /* the milliseconds that a mount has to answer */

    /* Read when first needed, so these change behind a const host. */
    struct account_cache *accounts;
    struct hung_mounts *mounts;
    struct package_cache *packages;

    /* A dry run's: */
    struct table foreseen_files;
    const struct extent *foreseen_source; /* the last file that was held open for a foreseen content */
    struct value *foreseen_entries;       /* a directory's path to a map whose keys are the names made in it */
    struct value *foreseen_services;      /* a unit to the bytes of its struct service */
    struct value *foreseen_settings;      /* for host_foresee */
    bool uncertain;                       /* a command or a package would have made things that nobody can list */

    size_t files_written;
    struct unsynced *unsynced;
    size_t unsynced_count;
    int sync_errnum;
};

/* The host lives in arena. root may be NULL. */
int host_open(struct arena *arena, const char *root, struct host **out, struct error *err);

/* Has a changed file or directory, open for reading, synced by host_sync. The caller keeps fd. */
void host_sync_later(struct host *host, int fd);
/* The same for name in dir, which may have O_PATH. What cannot be opened for reading is passed over. */
void host_sync_entry_later(struct host *host, int dir, const char *name);
int host_sync(struct host *host, struct error *err);
/* Before a command: syncs now what would keep it from unmounting a file system. host_sync tells of any failure. */
void host_release_mounts(struct host *host);

/* For a dry run: what a setting of some kind that is no file, such as a crontab, would be. NULL if it would stay. */
void host_foresee(struct host *host, const char *kind, const char *name, const char *text);
const char *host_foreseen(const struct host *host, const char *kind, const char *name);

/* For what cannot be kept below a root: fails if there is one. what is plural, such as "packages". */
int host_require_whole(const struct host *host, const char *what, struct error *err);

/* An error about something that is not there, and that an earlier state might have made. */
#define error_missing(err, ...)                                                                                        \
    (error_fill(err, ERROR_OTHER, (struct pos){ 0 }, __VA_ARGS__), (err)->errnum = ENOENT, -1)

/* ext4, XFS or Btrfs: it dates every change, and takes a file's space as the file is written. */
bool filesystem_is_plain(int fd);
