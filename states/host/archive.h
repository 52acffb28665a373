/*
 * archive.h - the members of a tar or zip archive.
 *
 * The machine's gzip, xz, unzip and so on only decompress, into a scratch file. No path of the archive reaches them.
 */
#pragma once

#include "states/host/files.h"

struct member {
    const char *path; /* as the archive has it */
    mode_t type;
    struct attributes attributes;
    const char *user, *group; /* the names that go with its ids, or NULL */
    struct number mtime;
    const char *link; /* what a link points at; of a regular file, the member that it is a hard link to */
    uint64_t offset, size;
};

struct archive {
    struct arena *arena;
    bool zip;
    int fd; /* where the members' offsets count */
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
/* archive->fd has bytes at first. */
int zip_read(struct archive *archive, struct bytes bytes, const char *password, struct error *err);
