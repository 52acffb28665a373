#include "pki/pkcs7.h"

#include <openssl/cms.h>
#include <openssl/err.h>
#include <openssl/pem.h>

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

const struct pkcs7_key *pkcs7_key_read(struct arena *arena, struct bytes pem)
{
    AUTO(free_bio) BIO *input = BIO_new_mem_buf(pem.data, (int)pem.length);
    char no_passphrase[] = ""; /* given NULL, OpenSSL asks at the terminal */
    EVP_PKEY *private_key = input ? PEM_read_bio_PrivateKey(input, NULL, NULL, no_passphrase) : NULL;
    ERR_clear_error();
    if (!private_key)
        return NULL;
    arena_defer(arena, release_key, private_key);
    struct pkcs7_key *key = NEW(arena, struct pkcs7_key);
    key->private_key = private_key;
    return key;
}

static CMS_ContentInfo *read_envelope(struct bytes der)
{
    const unsigned char *input = (const unsigned char *)der.data;
    return d2i_CMS_ContentInfo(NULL, &input, (long)der.length);
}

bool pkcs7_is_envelope(struct bytes der)
{
    AUTO(free_envelope) CMS_ContentInfo *envelope = read_envelope(der);
    ERR_clear_error();
    return envelope != NULL;
}

bool pkcs7_decrypt(const struct pkcs7_key *key, struct bytes der, struct buf *out)
{
    AUTO(free_envelope) CMS_ContentInfo *envelope = read_envelope(der);
    AUTO(free_bio) BIO *plain = BIO_new(BIO_s_secmem());
    /*
     * Without CMS_DEBUG_DECRYPT a wrong key is hidden behind a random one, which now and then yields garbage instead
     * of a failure. That defends against chosen ciphertexts; ours all come from the site.
     */
    bool opened =
        envelope && plain && CMS_decrypt(envelope, key->private_key, NULL, NULL, plain, CMS_DEBUG_DECRYPT) == 1;
    ERR_clear_error();
    if (!opened)
        return false;
    char *data;
    long length = BIO_get_mem_data(plain, &data);
    buf_add(out, data, (size_t)length);
    return true;
}
