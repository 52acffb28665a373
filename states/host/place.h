/*
 * place.h - a path, resolved once to descriptors, and what is there.
 *
 * The path is walked a name at a time from the host's root, which neither ".." nor a link can leave. A link that
 * another user could have planted is followed only into that user's own directories. All later work goes through the
 * descriptors, so what was checked is what is changed.
 */
#pragma once

#include "states/host/content.h"
#include "states/host/host.h"

#include <sys/stat.h>

#define PLACE_MAX_READ MIB(256)
#define PLACE_MAX_HELD MIB(1) /* a larger content is not kept in memory */

enum follow { FOLLOW, NO_FOLLOW }; /* a link that is the path's last name */

struct place {
    const char *path; /* from the root, without links or dots */
    const char *name; /* the last part of path; "." for the root */
    int dir;          /* the nearest directory above it that exists, with O_PATH; -1 if that is only foreseen */
    const char *gap;  /* the part of path below dir, if directories are missing there; else NULL */
    int fd;           /* the thing itself, with O_PATH; -1 if it is absent or only foreseen */
    struct stat info; /* st_mode is 0 if nothing is there */
    const struct foreseen_file *foreseen;
};

/* What a dry run would have left at a path. */
struct foreseen_file {
    mode_t mode; /* with the type; 0 for nothing */
    uid_t uid;
    gid_t gid;
    bool replaces;                 /* else only the owner and mode differ from what is on disk */
    const struct content *content; /* of a file that replaces */
    const char *target;            /* of a link that replaces */
};

/* The place and its descriptors last as long as arena. Neither it nor its parents need exist. */
int place_find(struct arena *arena, const struct host *host, const char *path, enum follow follow, struct place **out,
               struct error *err);

/* Follows links, and fails, as missing, if nothing is there. */
int place_require(struct arena *arena, const struct host *host, const char *path, struct place **out,
                  struct error *err);

/*
 * Nearly every path is plain: it has no dots, nothing foreseen, no mount that could hang, and no link above it. From
 * Linux 5.6 on the kernel walks such a one, far faster. The first call answers for all but links. The second opens the
 * parent of a path that passed it, with O_PATH, and -1 means only that the long way is needed.
 */
bool path_looks_plain(const struct host *host, const char *path);
int path_open_parent(const struct host *host, const char *path);

/* An entry of a directory, not followed. It borrows the directory's descriptor. */
int place_child(struct arena *arena, const struct host *host, const struct place *directory, const char *name,
                struct place **out, struct error *err);

static inline bool place_exists(const struct place *place)
{
    return place->info.st_mode != 0;
}

/* Whether links of that owner are followed anywhere. So a link whose target another chose must never become theirs. */
static inline bool owner_is_trusted(const struct host *host, uid_t uid)
{
    return uid == 0 || uid == host->self;
}

/* "file", "directory", "link" or "special file"; NULL for nothing. */
const char *place_kind(const struct place *place);

/* The part of path below directory, or NULL. Both are places' paths. */
const char *path_below(const char *directory, const char *path);
/* name if it is absolute, else name in the directory of path. */
const char *path_beside(struct arena *arena, const char *path, const char *name);
/* Whether they are the same, or one is below the other. */
bool places_overlap(const struct place *a, const struct place *b);

/* A path to what fd stands for, for the calls that refuse O_PATH. */
struct fd_path {
    char text[32];
};
struct fd_path fd_path(int fd);

/* Fails, as missing, if its directory is not there. */
int place_require_parent(const struct place *place, struct error *err);

/* Opens the very file or directory that was found, which must be on disk. Returns the descriptor. */
int place_open(const struct place *place, int flags, struct error *err);

/* The bytes of a regular file, with a NUL after them; none if nothing is there. */
int place_read(struct arena *arena, const struct place *place, struct bytes *out, struct error *err);
/* The same for a path, following links. */
int host_read(struct arena *arena, const struct host *host, const char *path, struct bytes *out, struct error *err);

/* A regular file of any size, as it is now. */
int place_content(struct arena *arena, const struct place *place, const struct content **out, struct error *err);

/* 1 if a regular file holds just content, else 0. */
int place_holds(const struct place *place, const struct content *content, struct error *err);

int place_read_link(struct arena *arena, const struct place *place, const char **out, struct error *err);

/* 1 or 0, for a place that is on disk. */
int place_is_mount_point(const struct place *place, struct error *err);

/* The names in a directory, sorted, and then those that are only foreseen. */
int place_list(struct arena *arena, const struct host *host, const struct place *place, struct value **out,
               struct error *err);

/* Copies file, and keeps it for the rest of the run. path is a place's. */
void place_foresee(struct host *host, const char *path, const struct foreseen_file *file);
