#include "proto/packer.h"

#include "common/table.h"

#include <pthread.h>

#define PACKER_MEMORY MIB(16)

struct packer {
    struct secret secret;
    /* A bundle's key comes from its contents' digests, which some other object could hold as its bytes. */
    struct secret bundle_secret;
    pthread_mutex_t lock;
    struct arena *memory; /* of the table's entries */
    struct table known;   /* struct memo, by its key */
};

struct memo {
    struct digest key; /* a content's digest, or a bundle's key */
    struct object_ref refs[];
};

static void forget_all(struct packer *packer)
{
    table_free(&packer->known);
    arena_free(&packer->memory);
}

static void packer_release(void *resource)
{
    struct packer *packer = resource;
    forget_all(packer);
    secret_wipe(&packer->secret);
    secret_wipe(&packer->bundle_secret);
    pthread_mutex_destroy(&packer->lock);
}

struct packer *packer_new(struct arena *arena, const struct secret *master_secret)
{
    struct packer *packer = NEW(arena, struct packer);
    packer->secret = secret_derive(master_secret, bytes_of("reeve objects"));
    packer->bundle_secret = secret_derive(master_secret, bytes_of("reeve bundles"));
    packer->memory = arena_new();
    pthread_mutex_init(&packer->lock, NULL);
    arena_defer(arena, packer_release, packer);
    return packer;
}

static bool recall(struct packer *packer, struct bytes key, struct object_ref *refs, size_t count)
{
    pthread_mutex_lock(&packer->lock);
    const struct memo *memo = table_get(&packer->known, key);
    if (memo)
        memcpy(refs, memo->refs, count * sizeof(*refs));
    pthread_mutex_unlock(&packer->lock);
    return memo != NULL;
}

static void remember(struct packer *packer, struct bytes key, const struct object_ref *refs, size_t count)
{
    pthread_mutex_lock(&packer->lock);
    if (arena_size(packer->memory) > PACKER_MEMORY) {
        forget_all(packer);
        packer->memory = arena_new();
    }
    struct memo *memo = arena_alloc(packer->memory, 1, sizeof(*memo) + count * sizeof(*refs));
    memcpy(&memo->key, key.data, sizeof memo->key);
    memcpy(memo->refs, refs, count * sizeof(*refs));
    table_put(&packer->known, BYTES(memo->key), memo);
    pthread_mutex_unlock(&packer->lock);
}

static int span_read(const struct span *span, struct buf *out, struct error *err)
{
    const struct content *content = span->content;
    if (!content->extent) {
        buf_add(out, content->data + span->start, span->length);
        return 0;
    }
    const struct extent extent = { content->extent->fd, content->extent->offset + span->start };
    return content_read(&(struct content){ .size = span->length, .extent = &extent }, out, err);
}

int object_write(const struct object *object, struct buf *out, struct error *err)
{
    const size_t start = out->length;
    size_t size = 0;
    for (size_t i = 0; i < object->span_count; i++)
        size += object->spans[i].length;
    buf_reserve(out, size);
    for (size_t i = 0; i < object->span_count; i++) {
        if (span_read(&object->spans[i], out, err) < 0) {
            buf_truncate(out, start);
            return -1;
        }
    }
    object_encrypt(&object->ref, out->data + start, size);
    return 0;
}

struct object_ref packer_name_bytes(const struct packer *packer, struct bytes plain)
{
    return object_make_ref(&packer->secret, plain);
}

int packer_name_bundle(struct packer *packer, struct object *bundle, bool common, struct error *err)
{
    AUTO_BUF struct buf digests = { 0 };
    AUTO_BUF struct buf encrypted = { 0 };
    for (size_t i = 0; i < bundle->span_count; i++)
        buf_add(&digests, &bundle->spans[i].content->digest, DIGEST_BYTES);
    bundle->ref.key = secret_derive(&packer->bundle_secret, buf_bytes(&digests));
    if (common && recall(packer, BYTES(bundle->ref.key), &bundle->ref, 1))
        return 0;
    if (object_write(bundle, &encrypted, err) < 0)
        return -1;
    bundle->ref.name = digest_bytes(buf_bytes(&encrypted));
    if (common)
        remember(packer, BYTES(bundle->ref.key), &bundle->ref, 1);
    return 0;
}

int packer_name_pieces(struct packer *packer, const struct content *content, struct object_ref *refs, struct error *err)
{
    if (recall(packer, BYTES(content->digest), refs, piece_count(content)))
        return 0;
    AUTO_BUF struct buf plain = { 0 };
    struct hasher whole; /* of a file on disk, which may have been damaged there */
    hasher_start(&whole);
    for (size_t i = 0; i < piece_count(content); i++) {
        const struct span piece = piece_of(content, i);
        buf_truncate(&plain, 0);
        if (span_read(&piece, &plain, err) < 0)
            return -1;
        refs[i] = packer_name_bytes(packer, buf_bytes(&plain));
        if (content->extent)
            hasher_add(&whole, buf_bytes(&plain));
    }
    if (content->extent && !digest_equal(hasher_finish(&whole), content->digest))
        return error_set(err, "the master's copy of a large file, in blobs/, is damaged");
    remember(packer, BYTES(content->digest), refs, piece_count(content));
    return 0;
}
