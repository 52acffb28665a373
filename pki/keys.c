#include "pki/keys.h"

#include "common/fileio.h"
#include "pki/digest.h"
#include "pki/encoding.h"

#include <errno.h>
#include <sodium.h>

#define KEY_FILE_LABEL "reeve-key-1 "

void secret_wipe(struct secret *secret)
{
    explicit_bzero(secret, sizeof(*secret));
}

struct secret secret_derive(const struct secret *parent, struct bytes purpose)
{
    struct secret child;
    crypto_generichash(child.bytes, KEY_BYTES, (const uint8_t *)purpose.data, purpose.length, parent->bytes, KEY_BYTES);
    return child;
}

void signer_from_seed(const struct secret *seed, struct signer *out)
{
    crypto_sign_seed_keypair(out->public.bytes, out->secret, seed->bytes);
}

void key_pair_from_seed(const struct secret *seed, struct key_pair *out)
{
    crypto_box_seed_keypair(out->public.bytes, out->secret.bytes, seed->bytes);
}

static int secret_create(int dir, const char *name, struct secret *out, struct error *err)
{
    AUTO(buf_wipe) struct buf text = { 0 };
    randombytes_buf(out, sizeof(*out));
    buf_add_text(&text, KEY_FILE_LABEL);
    base64_encode(BYTES(*out), BASE64_STANDARD, &text);
    buf_add_char(&text, '\n');
    return file_replace(dir, name, buf_bytes(&text), err);
}

int secret_load(int dir, const char *name, bool may_create, struct secret *out, struct error *err)
{
    AUTO(buf_wipe) struct buf text = { 0 };
    AUTO(buf_wipe) struct buf seed = { 0 };
    if (file_read(dir, name, KIB(1), &text, err) < 0)
        return may_create && err->errnum == ENOENT ? secret_create(dir, name, out, err) : -1;
    if (!starts_with(buf_text(&text), KEY_FILE_LABEL) ||
        !base64_decode(bytes_of(buf_text(&text) + strlen(KEY_FILE_LABEL)), BASE64_STANDARD, &seed) ||
        seed.length != sizeof(*out))
        return error_set(err, "%s is damaged, or is not a key file of this release", name);
    memcpy(out, seed.data, sizeof(*out));
    return 0;
}

int signer_load(int dir, const char *name, bool may_create, struct signer *out, struct error *err)
{
    AUTO_SECRET struct secret seed;
    if (secret_load(dir, name, may_create, &seed, err) < 0)
        return -1;
    signer_from_seed(&seed, out);
    return 0;
}

int key_pair_load(int dir, const char *name, bool may_create, struct key_pair *out, struct error *err)
{
    AUTO_SECRET struct secret seed;
    if (secret_load(dir, name, may_create, &seed, err) < 0)
        return -1;
    key_pair_from_seed(&seed, out);
    return 0;
}

struct fingerprint key_fingerprint(const struct public_key *key)
{
    struct fingerprint fingerprint;
    struct digest digest = digest_bytes(BYTES(*key));
    sodium_bin2hex(fingerprint.text, sizeof fingerprint.text, digest.bytes, sizeof fingerprint.text / 2);
    return fingerprint;
}
