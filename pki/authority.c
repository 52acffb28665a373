#include "pki/authority.h"

#include "pki/random.h"

#include <openssl/ec.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#define NAME "Cluster authority"

enum { LIFE_DAYS = 30 * 365 };

static void free_key(EVP_PKEY **key)
{
    EVP_PKEY_free(*key);
}

static void free_certificate(X509 **certificate)
{
    X509_free(*certificate);
}

static void free_bio(BIO **bio)
{
    BIO_free(*bio);
}

static bool extend(X509 *certificate, int kind, const char *setting)
{
    X509V3_CTX context = { 0 };
    X509V3_set_ctx(&context, certificate, certificate, NULL, NULL, 0);
    X509_EXTENSION *extension = X509V3_EXT_conf_nid(NULL, &context, kind, setting);
    bool added = extension && X509_add_ext(certificate, extension, -1);
    X509_EXTENSION_free(extension);
    return added;
}

/* It dates from yesterday, for hosts whose clocks are behind. */
static bool fill(X509 *certificate, EVP_PKEY *key)
{
    X509_NAME *name = X509_get_subject_name(certificate);
    return X509_set_version(certificate, X509_VERSION_3) &&
           ASN1_INTEGER_set_int64(X509_get_serialNumber(certificate), 1 + random_below(INT32_MAX)) &&
           X509_time_adj_ex(X509_getm_notBefore(certificate), -1, 0, NULL) &&
           X509_time_adj_ex(X509_getm_notAfter(certificate), LIFE_DAYS, 0, NULL) &&
           X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC, (const unsigned char *)NAME, -1, -1, 0) &&
           X509_set_issuer_name(certificate, name) && X509_set_pubkey(certificate, key) &&
           extend(certificate, NID_basic_constraints, "critical,CA:TRUE,pathlen:0") &&
           extend(certificate, NID_key_usage, "critical,keyCertSign") &&
           extend(certificate, NID_subject_key_identifier, "hash") && X509_sign(certificate, key, EVP_sha256());
}

static void add_written(BIO *memory, struct buf *out)
{
    char *text;
    long length = BIO_get_mem_data(memory, &text);
    buf_add(out, text, (size_t)length);
}

int authority_make(struct buf *certificate, struct buf *private_key, struct error *err)
{
    AUTO(free_key) EVP_PKEY *key = EVP_EC_gen("P-256");
    AUTO(free_certificate) X509 *made = X509_new();
    AUTO(free_bio) BIO *public = BIO_new(BIO_s_mem()), *private = BIO_new(BIO_s_secmem());
    if (!key || !made || !public || !private || !fill(made, key) || !PEM_write_bio_X509(public, made) ||
        !PEM_write_bio_PrivateKey(private, key, NULL, NULL, 0, NULL, NULL))
        return error_set(err, "libcrypto could not make a certificate authority");
    add_written(public, certificate);
    add_written(private, private_key);
    return 0;
}
