#include "master/data/eyaml.h"

#include "pki/encoding.h"
#include "pki/pkcs7.h"

#include <ctype.h>
#include <pthread.h>

#define BASE64_OR_BLANK "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/= \n"

struct key_file {
    const char *path;
    const struct pkcs7_key *key;
};

struct eyaml {
    const char *dir;
    struct key_file *keys; /* the shared ones, then those of levels */
    size_t shared_count, count;
    pthread_mutex_t lock; /* for the keys of levels, and what follows */
    struct arena *arena;
    struct value *opened; /* plain texts, by key file and block */
};

/* ENC[METHOD,BASE64], where the method may be left out. */
struct block {
    const char *start, *end;
    struct bytes method, base64;
};

static void release(void *resource)
{
    struct eyaml *eyaml = resource;
    FOR_EACH_ITEM(plain, eyaml->opened)
        explicit_bzero((char *)plain->string.data, plain->string.length);
    arena_free(&eyaml->arena);
    pthread_mutex_destroy(&eyaml->lock);
}

static int load_key(struct eyaml *eyaml, const char *path, struct error *err)
{
    struct key_file file;
    if (pkcs7_key_load(eyaml->arena, path, &file.key, err) < 0)
        return -1;
    file.path = arena_strdup(eyaml->arena, path);
    PUSH(eyaml->arena, eyaml->keys, eyaml->count, file);
    return 0;
}

int eyaml_new(struct arena *arena, const struct site_options *options, struct eyaml **out, struct error *err)
{
    struct eyaml *eyaml = NEW(arena, struct eyaml);
    *eyaml = (struct eyaml){ arena_strdup(arena, options->dir ? options->dir : "."), .lock = PTHREAD_MUTEX_INITIALIZER,
                             .arena = arena_new() };
    eyaml->opened = value_map(eyaml->arena);
    arena_defer(arena, release, eyaml);
    FOR_EACH_ITEM(path, options->pkcs7_keys)
        if (load_key(eyaml, value_text(path), err) < 0)
            return error_wrap(err, "--pkcs7-key");
    eyaml->shared_count = eyaml->count;
    *out = eyaml;
    return 0;
}

/* NULL, with err filled, if it cannot be read. */
static const struct pkcs7_key *level_key(struct eyaml *eyaml, const char *key_file, struct error *err)
{
    AUTO_FREE char *path = *key_file == '/' ? xstrdup(key_file) : xprintf("%s/%s", eyaml->dir, key_file);
    for (size_t i = 0; i < eyaml->count; i++)
        if (streq(eyaml->keys[i].path, path))
            return eyaml->keys[i].key;
    return load_key(eyaml, path, err) < 0 ? NULL : eyaml->keys[eyaml->count - 1].key;
}

static int open_envelope(struct eyaml *eyaml, const char *key_file, struct bytes der, struct buf *plain,
                         struct error *err)
{
    struct error unreadable;
    const struct pkcs7_key *own = key_file ? level_key(eyaml, key_file, &unreadable) : NULL;
    int opened = own ? pkcs7_decrypt(own, der, plain, err) : 0;
    for (size_t i = 0; opened == 0 && i < eyaml->shared_count; i++)
        opened = pkcs7_decrypt(eyaml->keys[i].key, der, plain, err);
    if (opened != 0)
        return opened < 0 ? -1 : 0;
    error_set(err, "%s; name one with --pkcs7-key, or with pkcs7_private_key in hiera.yaml",
              own || eyaml->shared_count ? "no private key fits" : "there is no private key");
    return key_file && !own ? error_note(err, "%s", unreadable.message) : -1;
}

/* Needs the lock. */
static int open_block(struct eyaml *eyaml, const char *key_file, const struct block *block, struct buf *out,
                      struct error *err)
{
    if (block->method.length > 0 && !bytes_equal(block->method, bytes_of("PKCS7")))
        return error_set(err, "its method is %.*s, and Reeve knows only PKCS7", (int)MIN(block->method.length, 32),
                         block->method.data);
    AUTO_FREE char *name = xprintf("%s]%.*s", key_file ? key_file : "", (int)block->base64.length, block->base64.data);
    if (!map_get(eyaml->opened, name)) {
        AUTO_BUF struct buf der = { 0 };
        AUTO(buf_wipe) struct buf plain = { 0 };
        if (!base64_decode(block->base64, BASE64_STANDARD, &der))
            return error_set(err, "its base64 is damaged or cut short");
        if (open_envelope(eyaml, key_file, buf_bytes(&der), &plain, err) < 0)
            return -1;
        map_set_binary(eyaml->opened, name, buf_bytes(&plain));
    }
    struct bytes plain = map_bytes(eyaml->opened, name);
    buf_add(out, plain.data, plain.length);
    return 0;
}

static bool find_block(const char *at, struct block *out)
{
    for (; (at = strstr(at, "ENC[")); at++) {
        const char *method = at + strlen("ENC["), *comma = method;
        while (isalnum((unsigned char)*comma) || *comma == '_')
            comma++;
        bool named = comma > method && *comma == ',';
        const char *base64 = named ? comma + 1 : method;
        size_t length = strspn(base64, BASE64_OR_BLANK);
        if (length > 0 && base64[length] == ']') {
            *out = (struct block){
                at, base64 + length + 1, { method, named ? (size_t)(comma - method) : 0 }, { base64, length }
            };
            return true;
        }
    }
    return false;
}

static void drop_final_newline(struct buf *text)
{
    for (const char *ending = "\n\r"; *ending; ending++)
        if (text->length > 0 && text->data[text->length - 1] == *ending)
            buf_truncate(text, text->length - 1);
}

int eyaml_decrypt(struct arena *arena, struct eyaml *eyaml, const char *key_file, const struct value *text,
                  const struct value **out, struct error *err)
{
    AUTO(buf_wipe) struct buf plain = { 0 };
    const char *at = value_text(text);
    for (struct block block; find_block(at, &block); at = block.end) {
        buf_add(&plain, at, (size_t)(block.start - at));
        pthread_mutex_lock(&eyaml->lock);
        int result = open_block(eyaml, key_file, &block, &plain, err);
        pthread_mutex_unlock(&eyaml->lock);
        if (result < 0) {
            error_wrap(err, "cannot decrypt this value");
            return error_locate(err, text->pos);
        }
    }
    /* Passing it on as text would make the ciphertext the password. */
    if (strstr(at, "ENC[PKCS7,"))
        return error_at(err, text->pos, "cannot decrypt this value: it lacks its ']', or holds a stray character");
    if (at == value_text(text)) {
        *out = text;
        return 0;
    }
    buf_add(&plain, at, text->string.length - (size_t)(at - value_text(text)));
    drop_final_newline(&plain);
    struct value *secret = value_bytes(arena, buf_bytes(&plain));
    secret->pos = text->pos;
    secret->secret = true;
    *out = secret;
    return 0;
}
