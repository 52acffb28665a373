#include "master/data/eyaml.h"

#include "common/fileio.h"
#include "common/table.h"
#include "common/utf8.h"
#include "master/data/settle.h"
#include "pki/digest.h"
#include "pki/encoding.h"
#include "pki/pkcs7.h"
#include "pki/sealed_value.h"

#include <pthread.h>

#define MAX_KEY_BYTES KIB(64)

/* Letters and digits that are also base64 of plain text, so that most uses of a secret accept them. */
#define OPAQUE_START "bm90IG9wZW5lZCB5ZXQg"
enum { OPAQUE_DIGEST_BYTES = 6 };

struct key_file {
    const char *path;
    const struct pkcs7_key *pkcs7; /* or NULL for a key of Reeve's own: */
    struct key_pair *pair;
    struct key_id id;
};

struct eyaml {
    const char *dir;
    bool opaque;           /* a value whose key is missing gets a stand-in */
    struct key_file *keys; /* the shared ones, then those of levels */
    size_t shared_count, count;
    pthread_mutex_t lock; /* for the keys of levels, and what follows */
    struct arena *arena;
    struct table opened; /* of struct plain_text, by key file and block */
};

static void release(void *resource)
{
    struct eyaml *eyaml = resource;
    FOR_EACH_IN_TABLE(struct plain_text, plain, &eyaml->opened)
        explicit_bzero((char *)plain->bytes.data, plain->bytes.length);
    for (size_t i = 0; i < eyaml->count; i++)
        if (eyaml->keys[i].pair)
            secret_wipe(&eyaml->keys[i].pair->secret);
    table_free(&eyaml->opened);
    arena_free(&eyaml->arena);
    pthread_mutex_destroy(&eyaml->lock);
}

static int load_key(struct eyaml *eyaml, const char *path, struct error *err)
{
    AUTO(buf_wipe) struct buf text = { 0 };
    struct key_file file = { 0 };
    if (file_read(AT_FDCWD, path, MAX_KEY_BYTES, &text, err) < 0)
        return -1;
    if (utf16_marked(buf_bytes(&text)))
        return error_at(err, (struct pos){ path }, UTF16_REFUSAL);
    if (sealing_key_is_private(buf_bytes(&text))) {
        file.pair = NEW(eyaml->arena, struct key_pair);
        if (sealing_key_read_private(path, buf_bytes(&text), file.pair, err) < 0)
            return -1;
        file.id = key_id_of(&file.pair->public);
    } else if (!(file.pkcs7 = pkcs7_key_read(eyaml->arena, buf_bytes(&text)))) {
        return error_set(err, "%s is not a private key: neither Reeve's, nor PEM without a passphrase", path);
    }
    file.path = arena_strdup(eyaml->arena, path);
    PUSH(eyaml->arena, eyaml->keys, eyaml->count, file);
    return 0;
}

int eyaml_new(struct arena *arena, const struct site_options *options, struct eyaml **out, struct error *err)
{
    struct eyaml *eyaml = NEW(arena, struct eyaml);
    *eyaml = (struct eyaml){ arena_strdup(arena, options->dir ? options->dir : "."),
                             options->keys_optional && value_count(options->key_files) == 0,
                             .lock = PTHREAD_MUTEX_INITIALIZER, .arena = arena_new() };
    arena_defer(arena, release, eyaml);
    FOR_EACH_ITEM(path, options->key_files)
        if (load_key(eyaml, value_text(path), err) < 0)
            return -1;
    eyaml->shared_count = eyaml->count;
    *out = eyaml;
    return 0;
}

/* NULL, with err filled, if it cannot be read. */
static const struct pkcs7_key *level_key(struct eyaml *eyaml, const char *key_file, struct error *err)
{
    AUTO_FREE char *path = *key_file == '/' ? xstrdup(key_file) : xprintf("%s/%s", eyaml->dir, key_file);
    size_t i = 0;
    while (i < eyaml->count && !streq(eyaml->keys[i].path, path))
        i++;
    if (i == eyaml->count && load_key(eyaml, path, err) < 0)
        return NULL;
    if (!eyaml->keys[i].pkcs7)
        error_set(err, "%s is not a PKCS7 key", path);
    return eyaml->keys[i].pkcs7;
}

/* Both openers return 1, or 0 with err filled if the key is missing, or -1. */
static int open_envelope(struct eyaml *eyaml, const char *key_file, struct bytes der, struct buf *plain,
                         struct error *err)
{
    struct error unreadable;
    if (!pkcs7_is_envelope(der))
        return error_set(err, "it is damaged, or is not PKCS7");
    const struct pkcs7_key *own = key_file ? level_key(eyaml, key_file, &unreadable) : NULL;
    if (own && pkcs7_decrypt(own, der, plain))
        return 1;
    bool tried = own;
    for (const struct key_file *key = eyaml->keys; key && key < eyaml->keys + eyaml->shared_count; key++) {
        if (key->pkcs7 && pkcs7_decrypt(key->pkcs7, der, plain))
            return 1;
        tried |= key->pkcs7 != NULL;
    }
    error_set(err, "%s; name its PKCS7 key with --pkcs7-key, or with pkcs7_private_key in hiera.yaml",
              tried ? "no private key fits" : "there is no private key");
    if (key_file && !own)
        error_append(err, "%s", unreadable.message);
    return 0;
}

static int open_sealed(const struct eyaml *eyaml, struct bytes sealed, bool *exact, struct buf *plain,
                       struct error *err)
{
    struct key_id id;
    if (sealed_value_key(sealed, &id, err) < 0)
        return -1;
    error_set(err, "it is sealed to the key %s; name that private key with --secret-key", id.text);
    for (const struct key_file *key = eyaml->keys; key && key < eyaml->keys + eyaml->shared_count; key++) {
        if (key->pair && streq(key->id.text, id.text))
            return sealed_value_open(key->pair, sealed, exact, plain, err) < 0 ? -1 : 1;
        if (key->pair)
            error_append(err, "  %s is the key %s", key->path, key->id.text);
    }
    return 0;
}

/* Each block gets a text of its own, since a secret may be an id or a key of a map. */
static void add_stand_in(struct bytes encrypted, struct buf *out)
{
    AUTO_BUF struct buf hex = { 0 };
    struct digest digest = digest_bytes(encrypted);
    hex_encode((struct bytes){ (const char *)digest.bytes, OPAQUE_DIGEST_BYTES }, &hex);
    buf_add_text(out, OPAQUE_START);
    base64_encode(buf_bytes(&hex), BASE64_STANDARD, out);
}

bool eyaml_is_opaque(const struct value *text)
{
    return text->secret && value_text(text) && strstr(value_text(text), OPAQUE_START);
}

/* Needs the lock. NULL, with err filled, if it stays shut. */
static struct plain_text *open_anew(struct eyaml *eyaml, const char *key_file, const struct block *block,
                                    struct error *err)
{
    AUTO_BUF struct buf raw = { 0 };
    AUTO(buf_wipe) struct buf text = { 0 };
    bool exact = false;
    int opened;
    if (block->method == METHOD_UNKNOWN)
        opened = error_set(err, "its method is %.*s, and Reeve knows only REEVE and PKCS7",
                           (int)MIN(block->method_name.length, 32), block->method_name.data);
    else if (!base64_decode(block->base64, BASE64_STANDARD, &raw))
        opened = error_set(err, "its base64 is damaged or cut short");
    else if (block->method == METHOD_SEALED)
        opened = open_sealed(eyaml, buf_bytes(&raw), &exact, &text, err);
    else
        opened = open_envelope(eyaml, key_file, buf_bytes(&raw), &text, err);
    if (opened == 0 && eyaml->opaque)
        add_stand_in(buf_bytes(&raw), &text);
    else if (opened <= 0)
        return NULL;
    struct plain_text *plain = NEW(eyaml->arena, struct plain_text);
    *plain = (struct plain_text){ { arena_copy(eyaml->arena, buf_text(&text), text.length), text.length }, exact };
    return plain;
}

int eyaml_open(struct eyaml *eyaml, const char *key_file, const struct block *block, struct plain_text *out,
               struct error *err)
{
    AUTO_FREE char *name = xprintf("%.*s%s", (int)(block->end - block->start), block->start, key_file ? key_file : "");
    pthread_mutex_lock(&eyaml->lock);
    struct plain_text *plain = table_get(&eyaml->opened, bytes_of(name));
    if (!plain && (plain = open_anew(eyaml, key_file, block, err)))
        table_put(&eyaml->opened, bytes_of(arena_strdup(eyaml->arena, name)), plain);
    pthread_mutex_unlock(&eyaml->lock);
    if (!plain)
        return error_wrap(err, "cannot decrypt this value");
    *out = *plain;
    return 0;
}

/* A string, as its parts are put together. */
struct joined {
    struct buf text;
    size_t exact_end;           /* nothing before this may be dropped */
    bool tokens, quoted_tokens; /* there is a "%{" outside, and inside, its exact parts */
};

static void joined_wipe(struct joined *joined)
{
    buf_wipe(&joined->text);
}

static void join(struct joined *joined, struct plain_text part)
{
    buf_add(&joined->text, part.bytes.data, part.bytes.length);
    *(part.exact ? &joined->quoted_tokens : &joined->tokens) |=
        memmem(part.bytes.data, part.bytes.length, "%{", 2) != 0;
    joined->exact_end = part.exact ? joined->text.length : joined->exact_end;
}

static void drop_final_newline(struct joined *joined)
{
    struct buf *text = &joined->text;
    for (const char *ending = "\n\r"; *ending; ending++)
        if (text->length > joined->exact_end && text->data[text->length - 1] == *ending)
            buf_truncate(text, text->length - 1);
}

int eyaml_decrypt(struct arena *arena, struct eyaml *eyaml, enum backend backend, const char *key_file,
                  const struct value *text, const struct value **out, struct error *err)
{
    AUTO(joined_wipe) struct joined joined = { 0 };
    const char *at = value_text(text), *end = at + text->string.length;
    for (bool more = true; more;) {
        struct block block = { end, end };
        more = block_find(at, backend, &block);
        if (!more && at == value_text(text) && !block_starts_in(at)) {
            *out = text;
            return 0;
        }
        AUTO_FREE char *between = strndup(at, (size_t)(block.start - at));
        /* Passing it on as text would make the ciphertext the password. */
        if (!between || block_starts_in(between))
            return error_at(err, text->pos, "cannot decrypt this value: it lacks its ']', or holds a stray character");
        join(&joined, (struct plain_text){ { at, (size_t)(block.start - at) } });
        struct plain_text plain = { bytes_of("") };
        if (more && eyaml_open(eyaml, key_file, &block, &plain, err) < 0)
            return error_locate(err, text->pos);
        join(&joined, plain);
        at = block.end;
    }
    bool interpolated = joined.tokens && backend == BACKEND_EYAML;
    if (interpolated && joined.quoted_tokens)
        return error_at(err, text->pos, "this sealed text cannot stand beside a %%{...}; give it a key of its own");
    drop_final_newline(&joined);
    struct value *secret = value_bytes(arena, buf_bytes(&joined.text));
    secret->pos = text->pos;
    secret->secret = true;
    secret->reported = text->reported;
    *out = interpolated ? secret : settle(secret, ORIGIN_PILLAR);
    return 0;
}
