#include "proto/catalog.h"

#include "proto/unpack.h"

int content_stream(const struct content *content, content_consumer *consume, void *context, struct error *err)
{
    const struct pieces *pieces = content->pieces;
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
