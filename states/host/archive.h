/*
 * archive.h - the members of a tar or zip archive.
 *
 * The machine's gzip, xz, unzip and so on only decompress, into a scratch file. No path of the archive reaches them.
 */
#pragma once

#include "states/host/files.h"

struct member {
    const char *path; /* as the archive has it */
    mode_t type;      /* S_IFREG, S_IFDIR, S_IFLNK, or 0 for anything else */
    struct attributes attributes;
    const char *user, *group; /* the names that go with its ids, or NULL */
    struct number mtime;
    const char *link; /* what a link points at; of a regular file, the member that it is a hard link to */
    uint64_t offset, size;
    bool sparse;
};

struct archive {
    struct arena *arena;
    bool zip;
    int fd;        /* where the members' offsets count */
    int sparse_fd; /* the same for sparse ones, which lie there with their holes; -1 if there are none */
    struct member *members;
    size_t count;
};

/* The format and the compression are told by the first bytes. password may be NULL. */
int archive_read(struct arena *arena, const struct content *content, const char *password, struct archive *out,
                 struct error *err);

/* The rest is between the files that implement it. */

/* Gives the bytes of a scratch file, for as long as arena lasts. */
int archive_map(struct arena *arena, int fd, struct bytes *out, struct error *err);
int tar_read(struct archive *archive, struct bytes bytes, struct error *err);
/*
 * Makes member, whose offset and size are those of body, a sparse file of size bytes. map is a list of integers: the
 * offset and the length of each run of bytes that body has.
 */
int sparse_expand(struct archive *archive, struct member *member, const struct value *map, struct bytes body,
                  uint64_t size, struct error *err);
/* Whether it ends as a zip archive does. Anything may precede one, such as the script that starts it. */
bool zip_ends(struct bytes bytes);
/* archive->fd has bytes at first. */
int zip_read(struct archive *archive, struct bytes bytes, const char *password, struct error *err);
