#include "proto/share.h"

#include "pki/seal.h"

#include <endian.h>

int share_check_ttl(int64_t ttl, struct error *err)
{
    return ttl >= SECONDS(1) && ttl <= HOURS(3650 * 24) ? 0 : error_set(err, "give a time from 1s to 3650d");
}

static void add_number(struct buf *out, uint64_t number)
{
    number = htobe64(number);
    buf_add(out, &number, sizeof number);
}

static void add_field(struct buf *out, struct bytes field)
{
    add_number(out, field.length);
    buf_add(out, field.data, field.length);
}

static bool take(struct bytes *rest, uint64_t length, struct bytes *out)
{
    if (rest->length < length)
        return false;
    *out = (struct bytes){ rest->data, length };
    *rest = (struct bytes){ rest->data + length, rest->length - length };
    return true;
}

static bool take_copy(struct bytes *rest, void *out, size_t size)
{
    struct bytes raw;
    if (!take(rest, size, &raw))
        return false;
    memcpy(out, raw.data, size);
    return true;
}

static bool take_digest(struct bytes *rest, struct digest *out)
{
    return take_copy(rest, out, sizeof(*out));
}

static bool take_number(struct bytes *rest, uint64_t *out)
{
    if (!take_copy(rest, out, sizeof(*out)))
        return false;
    *out = be64toh(*out);
    return true;
}

static bool take_field(struct bytes *rest, struct bytes *out)
{
    uint64_t length;
    return take_number(rest, &length) && take(rest, length, out);
}

static struct digest stamp_of(struct digest intent, struct digest content)
{
    const struct digest both[] = { intent, content };
    return digest_bytes(BYTES(both));
}

int share_file_write(struct digest intent, const struct share_head *head, const struct share_post *post,
                     const struct public_key *node, struct buf *out, struct error *err)
{
    AUTO_BUF struct buf plain = { 0 };
    AUTO_BUF struct buf content = { 0 };
    add_field(&plain, post->keys);
    buf_add(&plain, post->root.data, post->root.length);
    buf_add(&content, &head->cluster, sizeof head->cluster);
    add_number(&content, (uint64_t)head->expires);
    add_field(&content, head->objects);
    if (seal(node, buf_bytes(&plain), &content, err) < 0)
        return -1;
    const struct digest stamp = stamp_of(intent, digest_bytes(buf_bytes(&content)));
    buf_add(out, &stamp, sizeof stamp);
    buf_add(out, content.data, content.length);
    return 0;
}

static bool take_head(struct bytes *rest, struct share_head *out)
{
    uint64_t expires;
    if (!take_digest(rest, &out->cluster) || !take_number(rest, &expires) || !take_field(rest, &out->objects))
        return false;
    out->expires = (int64_t)expires;
    return out->expires >= 0 && out->objects.length % DIGEST_BYTES == 0;
}

bool share_file_inspect(struct bytes file, struct share_head *head, struct share_label *label)
{
    if (!take_digest(&file, &label->stamp))
        return false;
    label->content = digest_bytes(file);
    if (!take_head(&file, head))
        return false;
    label->expires = head->expires;
    return true;
}

bool share_label_fits(const struct share_label *label, struct digest intent)
{
    return digest_equal(label->stamp, stamp_of(intent, label->content));
}

int share_file_open(struct arena *arena, struct bytes file, const struct key_pair *node, struct share_post *out,
                    struct error *err)
{
    AUTO_BUF struct buf plain = { 0 };
    struct digest stamp;
    struct share_head head;
    if (!take_digest(&file, &stamp) || !take_head(&file, &head) || !unseal(node, file, &plain))
        return error_set(err, "it was altered, or sealed for another node");
    out->root = (struct bytes){ arena_copy(arena, buf_text(&plain), plain.length), plain.length };
    return take_field(&out->root, &out->keys) ? 0 : error_set(err, "it is malformed");
}
