#include "pki/checksum.h"

#include <openssl/evp.h>

int checksum(const char *algorithm, struct bytes data, struct buf *out, struct error *err)
{
    unsigned char sum[EVP_MAX_MD_SIZE];
    size_t length;
    if (!EVP_Q_digest(NULL, algorithm, NULL, data.data, data.length, sum, &length))
        return error_set(err, "libcrypto offers no such hash");
    buf_add(out, sum, length);
    return 0;
}

int checksum_hmac(const char *algorithm, struct bytes key, struct bytes data, struct buf *out, struct error *err)
{
    unsigned char sum[EVP_MAX_MD_SIZE];
    size_t length;
    if (!EVP_Q_mac(NULL, "HMAC", NULL, algorithm, NULL, key.data, key.length, (const unsigned char *)data.data,
                   data.length, sum, sizeof sum, &length))
        return error_set(err, "libcrypto offers no such hash");
    buf_add(out, sum, length);
    return 0;
}
