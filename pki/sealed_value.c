#include "pki/sealed_value.h"

#include "common/utf8.h"
#include "pki/encoding.h"
#include "pki/seal.h"

#include <sodium.h>

#define PRIVATE_LABEL "reeve-private-key-1"
#define PUBLIC_LABEL "reeve-public-key-1"
#define BLANKS " \t\r\n"

enum { VERSION = 1, ID_BYTES = 8, HEADER_BYTES = 1 + ID_BYTES, PADDING = 32, FLAG_EXACT = 1 };

struct key_id key_id_of(const struct public_key *key)
{
    struct key_id id = { 0 };
    struct fingerprint fingerprint = key_fingerprint(key);
    memcpy(id.text, fingerprint.text, sizeof id.text - 1);
    return id;
}

static void write_key(const char *label, struct bytes key, struct key_id id, struct buf *out)
{
    buf_printf(out, "%s ", label);
    base64_encode(key, BASE64_STANDARD, out);
    buf_printf(out, " %s\n", id.text);
}

void sealing_key_generate(struct public_key *public, struct buf *out)
{
    AUTO_SECRET struct secret seed;
    struct key_pair pair;
    randombytes_buf(&seed, sizeof seed);
    key_pair_from_seed(&seed, &pair);
    secret_wipe(&pair.secret);
    write_key(PRIVATE_LABEL, BYTES(seed), key_id_of(&pair.public), out);
    *public = pair.public;
}

void sealing_key_write_public(const struct public_key *key, struct buf *out)
{
    write_key(PUBLIC_LABEL, BYTES(*key), key_id_of(key), out);
}

static struct bytes next_word(const char **at)
{
    const char *start = *at + strspn(*at, BLANKS);
    *at = start + strcspn(start, BLANKS);
    return (struct bytes){ start, (size_t)(*at - start) };
}

/* What follows the label, or NULL if text does not start with it. */
static const char *after_label(struct bytes text, const char *label)
{
    const char *at = utf8_skip_bom(text).data;
    at += strspn(at, BLANKS);
    return starts_with(at, label) ? at + strlen(label) : NULL;
}

bool sealing_key_is_private(struct bytes text)
{
    return after_label(text, PRIVATE_LABEL) != NULL;
}

static bool read_key(const char *at, uint8_t key[static KEY_BYTES], struct bytes *id)
{
    AUTO(buf_wipe) struct buf raw = { 0 };
    if (!at || !base64_decode(next_word(&at), BASE64_STANDARD, &raw) || raw.length != KEY_BYTES)
        return false;
    memcpy(key, raw.data, KEY_BYTES);
    *id = next_word(&at);
    return next_word(&at).length == 0;
}

static bool has_id(const struct public_key *key, struct bytes id)
{
    struct key_id own = key_id_of(key);
    return bytes_equal(id, bytes_of(own.text));
}

int sealing_key_read_private(const char *path, struct bytes text, struct key_pair *out, struct error *err)
{
    AUTO_SECRET struct secret seed = { 0 };
    struct bytes id;
    bool readable = read_key(after_label(text, PRIVATE_LABEL), seed.bytes, &id);
    key_pair_from_seed(&seed, out);
    return readable && has_id(&out->public, id) ? 0 : error_set(err, "the private key in %s is damaged", path);
}

int sealing_key_read_public(const char *path, struct bytes text, struct public_key *out, struct error *err)
{
    struct bytes id;
    if (utf16_marked(text))
        return error_at(err, (struct pos){ path }, UTF16_REFUSAL);
    if (sealing_key_is_private(text))
        return error_set(err, "%s is a private key, and its public key is needed here", path);
    if (!read_key(after_label(text, PUBLIC_LABEL), out->bytes, &id) || !has_id(out, id))
        return error_set(err, "%s is damaged, or is not a public key from 'reeve secret keygen'", path);
    return 0;
}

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
