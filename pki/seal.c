#include "pki/seal.h"

#include <sodium.h>

/* An object's key encrypts one content only, so its nonce may be fixed. */
static const uint8_t object_nonce[crypto_stream_chacha20_NONCEBYTES];

static const uint8_t *raw(struct bytes bytes)
{
    return (const uint8_t *)bytes.data;
}

void sign(const struct signer *signer, const char *label, struct bytes payload, struct buf *out)
{
    size_t start = out->length;
    buf_extend(out, crypto_sign_BYTES);
    buf_add(out, label, strlen(label) + 1);
    buf_add(out, payload.data, payload.length);
    uint8_t *signature = (uint8_t *)out->data + start;
    crypto_sign_detached(signature, NULL, signature + crypto_sign_BYTES, out->length - start - crypto_sign_BYTES,
                         signer->secret);
}

bool verify(const struct public_key *key, const char *label, struct bytes text, struct bytes *payload)
{
    size_t label_size = strlen(label) + 1, header = crypto_sign_BYTES + label_size;
    if (text.length < header)
        return false;
    const uint8_t *message = raw(text) + crypto_sign_BYTES;
    if (crypto_sign_verify_detached(raw(text), message, text.length - crypto_sign_BYTES, key->bytes) != 0 ||
        memcmp(message, label, label_size) != 0)
        return false;
    *payload = (struct bytes){ text.data + header, text.length - header };
    return true;
}

int seal(const struct public_key *recipient, struct bytes plain, struct buf *out, struct error *err)
{
    uint8_t *sealed = (uint8_t *)buf_extend(out, plain.length + crypto_box_SEALBYTES);
    if (crypto_box_seal(sealed, raw(plain), plain.length, recipient->bytes) != 0)
        return error_set(err, "the recipient's key is not usable");
    return 0;
}

bool unseal(const struct key_pair *recipient, struct bytes sealed, struct buf *out)
{
    if (sealed.length < crypto_box_SEALBYTES)
        return false;
    uint8_t *plain = (uint8_t *)buf_extend(out, sealed.length - crypto_box_SEALBYTES);
    return crypto_box_seal_open(plain, raw(sealed), sealed.length, recipient->public.bytes, recipient->secret.bytes) ==
           0;
}

void object_encrypt(const struct object_ref *ref, char *data, size_t length)
{
    crypto_stream_chacha20_xor((uint8_t *)data, (const uint8_t *)data, length, object_nonce, ref->key.bytes);
}

struct object_ref object_make_ref(const struct secret *master_secret, struct bytes plain)
{
    AUTO_BUF struct buf object = { 0 };
    struct object_ref ref = { .key = secret_derive(master_secret, plain) };
    buf_add(&object, plain.data, plain.length);
    object_encrypt(&ref, object.data, object.length);
    ref.name = digest_bytes(buf_bytes(&object));
    return ref;
}

bool object_decrypt(const struct object_ref *ref, struct buf *object)
{
    if (!digest_equal(digest_bytes(buf_bytes(object)), ref->name))
        return false;
    object_encrypt(ref, object->data, object->length);
    return true;
}
