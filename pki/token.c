#include "pki/token.h"

#include "pki/checked.h"
#include "pki/encoding.h"

#define TOKEN_PREFIX "reeve1:"

enum { CHECKSUM_BYTES = 3 };

/* Only as many CURVE keys travel as there are upstreams, and the checksum follows them. */
struct packed_keys {
    struct public_key root;
    struct secret secret;
    struct public_key curves[];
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
    AUTO(buf_wipe) struct buf packed = { 0 };
    const struct master_contact *master = &token->master;
    const size_t size = sizeof(struct packed_keys) + master->count * KEY_BYTES;
    buf_reserve(&packed, size + CHECKSUM_BYTES); /* growing would leave the secret behind */
    struct packed_keys *keys = (struct packed_keys *)buf_extend(&packed, size);
    keys->root = master->root;
    keys->secret = token->secret;
    for (size_t i = 0; i < master->count; i++) {
        keys->curves[i] = master->upstreams[i].curve;
        buf_printf(out, "%s%s", i ? "," : TOKEN_PREFIX, master->upstreams[i].address);
    }
    checked_add_sum(&packed, CHECKSUM_BYTES);
    buf_add_char(out, '/');
    base64_encode(buf_bytes(&packed), BASE64_URL, out);
}

/* Returns how many CURVE keys storage then holds, or 0 if the text is damaged. */
static size_t unpack_keys(const char *text, struct buf *storage)
{
    if (!base64_decode(bytes_of(text), BASE64_URL, storage) || !checked_strip_sum(storage, CHECKSUM_BYTES) ||
        storage->length < sizeof(struct packed_keys))
        return 0;
    return (storage->length - sizeof(struct packed_keys)) / KEY_BYTES;
}

int token_parse(const char *text, struct token *out, struct error *err)
{
    text += strspn(text, " \t\r\n");
    if (!starts_with(text, TOKEN_PREFIX))
        return error_set(err, "a join string starts with '" TOKEN_PREFIX "'; get one with 'reeve token create'");
    const char *address = text + strlen(TOKEN_PREFIX), *slash = strchr(address, '/');
    AUTO(buf_wipe) struct buf storage = { 0 };
    const size_t key_count = slash ? unpack_keys(slash + 1, &storage) : 0;
    const struct packed_keys *keys = (const struct packed_keys *)storage.data;
    if (key_count == 0)
        return error_set(err, "the join string is mistyped or cut short; copy it again");
    struct master_contact master = { keys->root };
    for (size_t length; address <= slash; address += length + 1) {
        length = strcspn(address, ",/");
        if (master.count == MAX_UPSTREAMS || length >= ADDRESS_SIZE)
            return error_set(err, "the join string has an address that is too long, or more than %d", MAX_UPSTREAMS);
        memcpy(master.upstreams[master.count].address, address, length);
        master.upstreams[master.count].curve = keys->curves[MIN(master.count, key_count - 1)];
        master.count++;
    }
    if (master.count < key_count)
        return error_set(err, "the join string has lost one of its addresses; copy it again");
    *out = (struct token){ master, keys->secret };
    return 0;
}

void upstream_format(const struct upstream *upstream, struct buf *out)
{
    buf_printf(out, "%s/", upstream->address);
    base64_encode(BYTES(upstream->curve), BASE64_URL, out);
}

int upstream_parse(const char *text, const struct master_contact *known, struct upstream *out, struct error *err)
{
    AUTO_BUF struct buf key = { 0 };
    struct upstream upstream = { .curve = known->upstreams[0].curve };
    const size_t length = strcspn(text, "/");
    if (length >= ADDRESS_SIZE)
        return error_set(err, "the address is too long");
    memcpy(upstream.address, text, length);
    for (size_t i = 0; i < known->count; i++)
        if (streq(known->upstreams[i].address, upstream.address))
            upstream.curve = known->upstreams[i].curve;
    if (text[length]) {
        if (!base64_decode(bytes_of(text + length + 1), BASE64_URL, &key) || key.length != KEY_BYTES)
            return error_set(err,
                             "the key after the '/' is mistyped or cut short; copy it from 'reeve relay list --json'");
        memcpy(&upstream.curve, key.data, KEY_BYTES);
    }
    *out = upstream;
    return 0;
}
