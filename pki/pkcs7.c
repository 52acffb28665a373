#include "pki/pkcs7.h"

#include "common/fileio.h"

#include <openssl/cms.h>
#include <openssl/err.h>
#include <openssl/pem.h>

#define MAX_KEY_BYTES KIB(64)

struct pkcs7_key {
    EVP_PKEY *private_key;
};

static void free_bio(BIO **bio)
{
    BIO_free(*bio);
}

static void free_envelope(CMS_ContentInfo **envelope)
{
    CMS_ContentInfo_free(*envelope);
}

static void release_key(void *key)
{
    EVP_PKEY_free(key);
}

int pkcs7_key_load(struct arena *arena, const char *path, const struct pkcs7_key **out, struct error *err)
{
    AUTO(buf_wipe) struct buf pem = { 0 };
    if (file_read(AT_FDCWD, path, MAX_KEY_BYTES, &pem, err) < 0)
        return -1;
    AUTO(free_bio) BIO *input = BIO_new_mem_buf(buf_text(&pem), (int)pem.length);
    char no_passphrase[] = ""; /* given NULL, OpenSSL asks at the terminal */
    EVP_PKEY *private_key = input ? PEM_read_bio_PrivateKey(input, NULL, NULL, no_passphrase) : NULL;
    ERR_clear_error();
    if (!private_key)
        return error_set(err, "%s is not a private key in PEM form without a passphrase", path);
    arena_defer(arena, release_key, private_key);
    struct pkcs7_key *key = NEW(arena, struct pkcs7_key);
    key->private_key = private_key;
    *out = key;
    return 0;
}

int pkcs7_decrypt(const struct pkcs7_key *key, struct bytes der, struct buf *out, struct error *err)
{
    const unsigned char *input = (const unsigned char *)der.data;
    AUTO(free_envelope) CMS_ContentInfo *envelope = d2i_CMS_ContentInfo(NULL, &input, (long)der.length);
    AUTO(free_bio) BIO *plain = BIO_new(BIO_s_secmem());
    /*
     * Without CMS_DEBUG_DECRYPT a wrong key is hidden behind a random one, which now and then yields garbage instead
     * of a failure. That defends against chosen ciphertexts; ours all come from the site.
     */
    bool opened =
        envelope && plain && CMS_decrypt(envelope, key->private_key, NULL, NULL, plain, CMS_DEBUG_DECRYPT) == 1;
    ERR_clear_error();
    if (!envelope)
        return error_set(err, "it is damaged, or is not PKCS7");
    if (!opened)
        return 0;
    char *data;
    long length = BIO_get_mem_data(plain, &data);
    buf_add(out, data, (size_t)length);
    return 1;
}
