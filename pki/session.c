#include "pki/session.h"

#include <endian.h>
#include <sodium.h>

_Static_assert(SESSION_OVERHEAD == crypto_aead_chacha20poly1305_IETF_ABYTES, "a boxed message ends in its tag");

struct cipher_nonce {
    uint8_t bytes[crypto_aead_chacha20poly1305_IETF_NPUBBYTES];
};

static struct cipher_nonce nonce_of(const struct direction *direction)
{
    struct cipher_nonce nonce = { 0 };
    uint64_t count = htole64(direction->count);
    memcpy(nonce.bytes, &count, sizeof count);
    return nonce;
}

int session_start(struct session *session, enum session_side side, const struct key_pair *own,
                  const struct public_key *peer, const struct session_nonces *nonces, struct error *err)
{
    AUTO_SECRET struct secret in;
    AUTO_SECRET struct secret out;
    if ((side == SIDE_AGENT ? crypto_kx_client_session_keys : crypto_kx_server_session_keys)(
            in.bytes, out.bytes, own->public.bytes, own->secret.bytes, peer->bytes) != 0)
        return error_set(err, "the peer's box key is not usable");
    *session = (struct session){
        .in.key = secret_derive(&in, BYTES(*nonces)),
        .out.key = secret_derive(&out, BYTES(*nonces)),
    };
    return 0;
}

void session_box(struct session *session, struct bytes header, struct bytes plain, struct buf *out)
{
    struct cipher_nonce nonce = nonce_of(&session->out);
    uint8_t *boxed = (uint8_t *)buf_extend(out, plain.length + SESSION_OVERHEAD);
    crypto_aead_chacha20poly1305_ietf_encrypt(boxed, NULL, (const uint8_t *)plain.data, plain.length,
                                              (const uint8_t *)header.data, header.length, NULL, nonce.bytes,
                                              session->out.key.bytes);
    session->out.count++;
}

bool session_unbox(struct session *session, struct bytes header, struct bytes boxed, struct buf *out)
{
    if (boxed.length < SESSION_OVERHEAD)
        return false;
    struct cipher_nonce nonce = nonce_of(&session->in);
    uint8_t *plain = (uint8_t *)buf_extend(out, boxed.length - SESSION_OVERHEAD);
    if (crypto_aead_chacha20poly1305_ietf_decrypt(plain, NULL, NULL, (const uint8_t *)boxed.data, boxed.length,
                                                  (const uint8_t *)header.data, header.length, nonce.bytes,
                                                  session->in.key.bytes) != 0)
        return false;
    session->in.count++;
    return true;
}
