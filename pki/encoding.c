#include "pki/encoding.h"

#include <sodium.h>

static const char white_space[] = " \t\r\n";

static const int variants[] = {
    [BASE64_STANDARD] = sodium_base64_VARIANT_ORIGINAL,
    [BASE64_URL] = sodium_base64_VARIANT_URLSAFE_NO_PADDING,
};

/* libsodium 1.0.18 would skip a NUL as white space, and take a byte past ASCII for the last digit. */
static bool is_plain_ascii(struct bytes text)
{
    unsigned odd = 0;
    for (size_t i = 0; i < text.length; i++)
        odd |= (uint8_t)text.data[i] | (uint8_t)(text.data[i] - 1);
    return odd < 0x80;
}

void hex_encode(struct bytes data, struct buf *out)
{
    size_t length = 2 * data.length;
    sodium_bin2hex(buf_extend(out, length), length + 1, (const uint8_t *)data.data, data.length);
}

bool hex_decode(struct bytes text, struct buf *out)
{
    size_t start = out->length, length = 0;
    uint8_t *data = (uint8_t *)buf_extend(out, text.length);
    bool valid = is_plain_ascii(text) &&
                 sodium_hex2bin(data, text.length, text.data, text.length, white_space, &length, NULL) == 0;
    buf_truncate(out, start + (valid ? length : 0));
    return valid;
}

void base64_encode(struct bytes data, enum base64_alphabet alphabet, struct buf *out)
{
    size_t size = sodium_base64_encoded_len(data.length, variants[alphabet]);
    sodium_bin2base64(buf_extend(out, size - 1), size, (const uint8_t *)data.data, data.length, variants[alphabet]);
}

bool base64_decode(struct bytes text, enum base64_alphabet alphabet, struct buf *out)
{
    size_t start = out->length, length = 0;
    uint8_t *data = (uint8_t *)buf_extend(out, text.length);
    bool valid = is_plain_ascii(text) && sodium_base642bin(data, text.length, text.data, text.length, white_space,
                                                           &length, NULL, variants[alphabet]) == 0;
    buf_truncate(out, start + (valid ? length : 0));
    return valid;
}
