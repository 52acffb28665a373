#include "proto/object_file.h"

#include "pki/encoding.h"

struct object_file object_file_of(const void *name)
{
    AUTO_BUF struct buf hex = { 0 };
    struct object_file file;
    hex_encode((struct bytes){ name, DIGEST_BYTES }, &hex);
    memcpy(file.text, hex.data, sizeof file.text);
    return file;
}

bool object_file_parse(const char *file, struct digest *name)
{
    AUTO_BUF struct buf raw = { 0 };
    if (!hex_decode(bytes_of(file), &raw) || raw.length != sizeof(*name) || !streq(file, object_file_of(raw.data).text))
        return false;
    memcpy(name, raw.data, sizeof(*name));
    return true;
}
