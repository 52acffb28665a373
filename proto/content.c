#include "proto/content.h"

#include "common/fileio.h"
#include "proto/unpack.h"

#include <errno.h>
#include <unistd.h>

static int stream_extent(const struct content *content, content_consumer *consume, void *context, struct error *err)
{
    char piece[KIB(64)];
    for (uint64_t done = 0; done < content->size;) {
        ssize_t got = TEMP_FAILURE_RETRY(pread(content->extent->fd, piece, MIN(sizeof(piece), content->size - done),
                                               (off_t)(content->extent->offset + done)));
        if (got <= 0)
            return got < 0 ? error_errno(err, errno, "reading the source") : error_set(err, "the source is cut short");
        if (consume(context, (struct bytes){ piece, (size_t)got }, err) < 0)
            return -1;
        done += (uint64_t)got;
    }
    return 0;
}

int content_stream(const struct content *content, content_consumer *consume, void *context, struct error *err)
{
    if (content->extent)
        return stream_extent(content, consume, context, err);
    if (content->pieces)
        return pieces_stream(content->pieces, content->size, consume, context, err);
    return consume(context, (struct bytes){ content->data, content->size }, err);
}

static int hash_piece(void *hasher, struct bytes piece, struct error *err)
{
    (void)err;
    hasher_add(hasher, piece);
    return 0;
}

int content_of_extent(struct arena *arena, struct extent extent, uint64_t size, const struct content **out,
                      struct error *err)
{
    struct extent *kept = NEW(arena, struct extent);
    struct content *content = NEW(arena, struct content);
    *kept = extent;
    *content = (struct content){ .name = "", .size = size, .extent = kept };
    struct hasher hasher;
    hasher_start(&hasher);
    if (content_stream(content, hash_piece, &hasher, err) < 0)
        return -1;
    content->digest = hasher_finish(&hasher);
    *out = content;
    return 0;
}

static int write_piece(void *fd, struct bytes piece, struct error *err)
{
    return fd_write_all(*(int *)fd, piece, err);
}

int content_write(const struct content *content, int fd, struct error *err)
{
    return content_stream(content, write_piece, &fd, err);
}

static int add_piece(void *out, struct bytes piece, struct error *err)
{
    (void)err;
    buf_add(out, piece.data, piece.length);
    return 0;
}

int content_read(const struct content *content, struct buf *out, struct error *err)
{
    return content_stream(content, add_piece, out, err);
}
