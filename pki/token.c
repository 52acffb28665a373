#include "pki/token.h"

#include "pki/digest.h"
#include "pki/encoding.h"

#define TOKEN_PREFIX "reeve1:"

struct packed_keys {
    struct {
        struct public_key root, curve;
        struct secret secret;
    } keys;
    uint8_t checksum[3];
};

void token_derive_keys(const struct token *token, struct token_keys *out)
{
    AUTO_SECRET struct secret curve = secret_derive(&token->secret, bytes_of("reeve token curve"));
    AUTO_SECRET struct secret proof = secret_derive(&token->secret, bytes_of("reeve token proof"));
    key_pair_from_seed(&curve, &out->curve);
    signer_from_seed(&proof, &out->proof);
}

struct token_id token_id_of(const struct public_key *curve)
{
    struct token_id id = { 0 };
    memcpy(id.text, key_fingerprint(curve).text, sizeof id.text - 1);
    return id;
}

void token_format(const struct token *token, struct buf *out)
{
    struct packed_keys packed = { { token->master.root, token->master.curve, token->secret } };
    struct digest digest = digest_bytes(BYTES(packed.keys));
    memcpy(packed.checksum, digest.bytes, sizeof packed.checksum);
    buf_printf(out, TOKEN_PREFIX "%s/", token->master.address);
    base64_encode(BYTES(packed), BASE64_URL, out);
    explicit_bzero(&packed, sizeof packed);
}

static const struct packed_keys *unpack_keys(const char *text, struct buf *storage)
{
    if (!base64_decode(bytes_of(text), BASE64_URL, storage) || storage->length != sizeof(struct packed_keys))
        return NULL;
    const struct packed_keys *packed = (const struct packed_keys *)storage->data;
    struct digest digest = digest_bytes(BYTES(packed->keys));
    return memcmp(packed->checksum, digest.bytes, sizeof packed->checksum) == 0 ? packed : NULL;
}

int token_parse(const char *text, struct token *out, struct error *err)
{
    text += strspn(text, " \t\r\n");
    if (!starts_with(text, TOKEN_PREFIX))
        return error_set(err, "a join string starts with '" TOKEN_PREFIX "'; get one with 'reeve token create'");
    const char *address = text + strlen(TOKEN_PREFIX), *slash = strchr(address, '/');
    AUTO(buf_wipe) struct buf storage = { 0 };
    const struct packed_keys *packed = slash ? unpack_keys(slash + 1, &storage) : NULL;
    if (!packed || slash - address >= ADDRESS_SIZE)
        return error_set(err, "the join string is mistyped or cut short; copy it again");
    *out = (struct token){ { .root = packed->keys.root, .curve = packed->keys.curve }, packed->keys.secret };
    memcpy(out->master.address, address, (size_t)(slash - address));
    return 0;
}
