#include "proto/catalog.h"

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
    const struct pieces *pieces = content->pieces;
    if (content->extent)
        return stream_extent(content, consume, context, err);
    if (!pieces)
        return consume(context, (struct bytes){ content->data, content->size }, err);
    for (size_t i = 0; i < pieces->count; i++) {
        AUTO(buf_wipe) struct buf piece = { 0 };
        if (!object_load(pieces->source, &pieces->refs[i], &piece))
            return error_set(err, "a piece of the file is missing from the agent's cache, or damaged");
        if (consume(context, buf_bytes(&piece), err) < 0)
            return -1;
    }
    return 0;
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
