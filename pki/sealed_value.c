#include "pki/sealed_value.h"

#include "pki/encoding.h"
#include "pki/seal.h"

#include <sodium.h>

enum { VERSION = 1, ID_BYTES = 8, HEADER_BYTES = 1 + ID_BYTES, PADDING = 32, FLAG_EXACT = 1 };

int sealed_value_make(const struct public_key *key, struct bytes plain, bool exact, struct buf *out, struct error *err)
{
    AUTO(buf_wipe) struct buf padded = { 0 };
    size_t length;
    char *flags = buf_extend(&padded, 1 + plain.length + PADDING);
    *flags = exact ? FLAG_EXACT : 0;
    memcpy(flags + 1, plain.data, plain.length);
    sodium_pad(&length, (uint8_t *)padded.data, 1 + plain.length, PADDING, padded.length);
    struct key_id id = key_id_of(key);
    buf_add_char(out, VERSION);
    hex_decode(bytes_of(id.text), out);
    return seal(key, (struct bytes){ padded.data, length }, out, err);
}

int sealed_value_key(struct bytes sealed, struct key_id *out, struct error *err)
{
    if (sealed.length > 0 && sealed.data[0] != VERSION)
        return error_set(err, "it is damaged, or was sealed by a later release");
    if (sealed.length < HEADER_BYTES + crypto_box_SEALBYTES + PADDING ||
        (sealed.length - HEADER_BYTES - crypto_box_SEALBYTES) % PADDING != 0)
        return error_set(err, "it is damaged or cut short");
    sodium_bin2hex(out->text, sizeof out->text, (const uint8_t *)sealed.data + 1, ID_BYTES);
    return 0;
}

int sealed_value_open(const struct key_pair *key, struct bytes sealed, bool *exact, struct buf *out, struct error *err)
{
    AUTO(buf_wipe) struct buf padded = { 0 };
    struct key_id id;
    size_t length;
    if (sealed_value_key(sealed, &id, err) < 0)
        return -1;
    if (!unseal(key, (struct bytes){ sealed.data + HEADER_BYTES, sealed.length - HEADER_BYTES }, &padded) ||
        sodium_unpad(&length, (const uint8_t *)padded.data, padded.length, PADDING) != 0 || length == 0)
        return error_set(err, "it was changed after it was sealed");
    *exact = padded.data[0] & FLAG_EXACT;
    buf_add(out, padded.data + 1, length - 1);
    return 0;
}
