/* content.h - the bytes of a file that a state writes, wherever they are: in memory, in the cache or on disk. */
#pragma once

#include "pki/digest.h"

struct pieces;

/* Where bytes start in an open file. */
struct extent {
    int fd;
    uint64_t offset;
};

struct content {
    /* Below the source of a state that takes a tree; "" for a single file. "NAME/" is as in struct tree_file. */
    const char *name;
    uint64_t size;
    struct digest digest;        /* digest_bytes of the whole, so that a check need not read it */
    const char *data;            /* the bytes, where they are in memory */
    const struct pieces *pieces; /* else where to find them: in the agent's cache, */
    const struct extent *extent; /* or in a file */
    bool executable;             /* its source is */
    bool rendered;               /* on the master: it was made for a node, and is no copy of a file */
};

/* Hands the bytes to consume, in order, a piece at a time. */
typedef int content_consumer(void *context, struct bytes piece, struct error *err);
int content_stream(const struct content *content, content_consumer *consume, void *context, struct error *err);

/* Adds all the bytes to out. */
int content_read(const struct content *content, struct buf *out, struct error *err);
int content_write(const struct content *content, int fd, struct error *err);

/* Reads it once, for its digest. The descriptor must last as long as the content. */
int content_of_extent(struct arena *arena, struct extent extent, uint64_t size, const struct content **out,
                      struct error *err);
