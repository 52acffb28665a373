/* files.h - changes to what is at a place. All are durable once host_sync has returned. */
#pragma once

#include "states/args.h"
#include "states/host/place.h"

#define TREE_MAX_DEPTH 200

/* An owner or a mode that is UNDECLARED stays as it is. */
#define UNDECLARED UINT32_MAX
struct attributes {
    uint32_t uid, gid, mode;
};
#define NO_ATTRIBUTES ((struct attributes){ UNDECLARED, UNDECLARED, UNDECLARED })

bool attributes_differ(const struct place *place, struct attributes wanted);
/* For what was found and not declared: wanted, less an owner that would make another user's link trusted. */
struct attributes attributes_for_found(const struct host *host, const struct place *place, struct attributes wanted);

/* Fails for a hard link, which is as good as a symbolic one for getting root to change somebody else's file. */
int files_refuse_planted(const struct host *host, const struct place *place, struct error *err);
/* For a change that was made to what is at place itself. */
void files_sync_later(struct host *host, const struct place *place);

/* A time that is not set stays. If neither is, both become now. */
int files_set_times(struct host *host, const struct place *place, struct number atime, struct number mtime,
                    struct error *err);

/* Of a link it changes the link's own owner, and no mode. */
int files_set_attributes(struct host *host, const struct place *place, struct attributes wanted, struct error *err);

/* Makes the directories that are missing above place, and brings place up to date. */
int files_make_parents(struct host *host, struct place *place, struct attributes wanted, struct error *err);

/* The next four need the parents to exist, and leave place out of date. */
int files_make_directory(struct host *host, const struct place *place, struct attributes wanted, struct error *err);
/* Replaces anything but a directory, in one step. */
int files_make_link(struct host *host, const struct place *place, const char *target, struct attributes wanted,
                    struct error *err);
/* The same, for another name of the regular file at original. */
int files_make_hard_link(struct host *host, const struct place *place, const struct place *original, struct error *err);

struct file_write {
    const struct content *content;
    struct attributes attributes;
    const char *check_command;       /* must accept the new file, whose path is added to it; or NULL */
    const char *suffix;              /* for that path, or NULL */
    bool keep_hard_links;            /* a file that has any is overwritten in place */
    bool enforced;                   /* any later run would put this content back */
    bool sparse;                     /* runs of zeros become holes */
    const char *check_directory;     /* where that path is; NULL for beside the file */
    const struct place *xattrs_from; /* NULL for the old file */
    struct number mtime;
};
/*
 * Replaces a regular file, or nothing, in one step. What is not declared is kept, extended attributes too. A file that
 * is a mount point can only be overwritten in place; see overwrite.h.
 */
int files_write(struct host *host, const struct place *place, const struct file_write *write, struct error *err);

/* Where to build what is then renamed to place. A run that was killed may have left something there. */
const char *files_draft_path(struct arena *arena, const struct place *place);

/* Fails if a file system is mounted at place or below it. For a check, so that no removal stops halfway. */
int files_check_removable(const struct host *host, const struct place *place, struct error *err);
/* Removes what is there, with all below it. It follows no link and enters no mount. */
int files_remove(struct host *host, const struct place *place, struct error *err);

/* Renames what is there to a place that is free, or holds no directory. */
int files_rename(struct host *host, const struct place *from, const struct place *to, struct error *err);

/*
 * Calls visit for each entry below a directory, and follows no link. If that returns VISIT_ENTER, leave, which may be
 * NULL, is called once all below the entry has been seen.
 */
enum { VISIT_SKIP, VISIT_ENTER }; /* what visit returns, besides -1 */
typedef int tree_visitor(void *context, const struct place *entry, unsigned depth, struct error *err);
int files_walk(const struct host *host, const struct place *directory, tree_visitor *visit, tree_visitor *leave,
               void *context, struct error *err);

/* For a dry run. type is S_IFREG, S_IFDIR or S_IFLNK, and says which of content and target may be set. */
void files_foresee_parents(struct host *host, const struct place *place, struct attributes wanted);
void files_foresee(struct host *host, const struct place *place, mode_t type, struct attributes wanted,
                   const struct content *content, const char *target);
void files_foresee_removal(struct host *host, const struct place *place);
