#include "pki/checked.h"

#include "common/fileio.h"
#include "pki/digest.h"

enum { CHECKSUM_BYTES = 8 };

void checked_add_sum(struct buf *data, size_t size)
{
    buf_add(data, digest_bytes(buf_bytes(data)).bytes, size);
}

bool checked_strip_sum(struct buf *data, size_t size)
{
    const struct bytes body = { data->data, data->length - MIN(data->length, size) };
    if (body.length == 0 || memcmp(body.data + body.length, digest_bytes(body).bytes, size) != 0)
        return false;
    buf_truncate(data, body.length);
    return true;
}

int checked_replace(int dir, const char *name, struct bytes data, struct error *err)
{
    AUTO_BUF struct buf whole = { 0 };
    buf_add(&whole, data.data, data.length);
    checked_add_sum(&whole, CHECKSUM_BYTES);
    return file_replace(dir, name, buf_bytes(&whole), err);
}

int checked_read(int dir, const char *name, size_t limit, struct buf *out, struct error *err)
{
    if (file_read(dir, name, limit + CHECKSUM_BYTES, out, err) < 0)
        return -1;
    return checked_strip_sum(out, CHECKSUM_BYTES) ? 0 : error_set(err, "the file %s is damaged", name);
}
