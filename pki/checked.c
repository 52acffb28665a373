#include "pki/checked.h"

#include "common/fileio.h"
#include "pki/digest.h"

enum { CHECKSUM_BYTES = 8 };

int checked_replace(int dir, const char *name, struct bytes data, struct error *err)
{
    AUTO_BUF struct buf whole = { 0 };
    buf_add(&whole, data.data, data.length);
    buf_add(&whole, digest_bytes(data).bytes, CHECKSUM_BYTES);
    return file_replace(dir, name, buf_bytes(&whole), err);
}

int checked_read(int dir, const char *name, size_t limit, struct buf *out, struct error *err)
{
    if (file_read(dir, name, limit + CHECKSUM_BYTES, out, err) < 0)
        return -1;
    const struct bytes data = { out->data, out->length - MIN(out->length, CHECKSUM_BYTES) };
    if (data.length == 0 || memcmp(data.data + data.length, digest_bytes(data).bytes, CHECKSUM_BYTES) != 0)
        return error_set(err, "the file %s is damaged", name);
    buf_truncate(out, data.length);
    return 0;
}
