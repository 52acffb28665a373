#include "pki/sealing_key.h"

#include "common/utf8.h"
#include "pki/encoding.h"
#include "pki/random.h"

#define PRIVATE_LABEL "reeve-private-key-1"
#define PUBLIC_LABEL "reeve-public-key-1"
#define BLANKS " \t\r\n"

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
    random_fill(&seed, sizeof seed);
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
