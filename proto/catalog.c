#include "proto/catalog.h"

int content_stream(const struct content *content, content_consumer *consume, void *context, struct error *err)
{
    return consume(context, (struct bytes){ content->data, content->size }, err);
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
