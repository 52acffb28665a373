#include "proto/package.h"

#include "common/msgpack.h"

#include <pthread.h>

#define PACKER_MEMORY MIB(16)

struct packer {
    struct secret secret;
    pthread_mutex_t lock;
    struct arena *memory; /* of the table's entries */
    struct table files;   /* a content's digest to its struct cut_file */
};

struct cut_file {
    struct digest digest;
    struct object_ref refs[];
};

struct object {
    struct object_ref ref;
    struct bytes plain;
};

struct builder {
    struct arena *arena;
    struct packer *packer;
    struct package *package;
    struct buf parts; /* their refs */
};

static void forget_files(struct packer *packer)
{
    table_free(&packer->files);
    arena_free(&packer->memory);
}

static void packer_release(void *resource)
{
    struct packer *packer = resource;
    forget_files(packer);
    secret_wipe(&packer->secret);
    pthread_mutex_destroy(&packer->lock);
}

struct packer *packer_new(struct arena *arena, const struct secret *master_secret)
{
    struct packer *packer = NEW(arena, struct packer);
    packer->secret = *master_secret;
    packer->memory = arena_new();
    pthread_mutex_init(&packer->lock, NULL);
    arena_defer(arena, packer_release, packer);
    return packer;
}

static bool recall_refs(struct packer *packer, const struct content *content, struct object_ref *refs, size_t count)
{
    pthread_mutex_lock(&packer->lock);
    const struct cut_file *file = table_get(&packer->files, BYTES(content->digest));
    if (file)
        memcpy(refs, file->refs, count * sizeof(*refs));
    pthread_mutex_unlock(&packer->lock);
    return file != NULL;
}

static void remember_refs(struct packer *packer, const struct content *content, const struct object_ref *refs,
                          size_t count)
{
    pthread_mutex_lock(&packer->lock);
    if (arena_size(packer->memory) > PACKER_MEMORY) {
        forget_files(packer);
        packer->memory = arena_new();
    }
    struct cut_file *file = arena_alloc(packer->memory, 1, sizeof(*file) + count * sizeof(*refs));
    file->digest = content->digest;
    memcpy(file->refs, refs, count * sizeof(*refs));
    table_put(&packer->files, BYTES(file->digest), file);
    pthread_mutex_unlock(&packer->lock);
}

static void add_object(struct builder *builder, struct object_ref ref, struct bytes plain)
{
    struct object *object = NEW(builder->arena, struct object);
    *object = (struct object){ ref, plain };
    table_put(&builder->package->objects, BYTES(object->ref.name), object);
}

static struct bytes piece_of(const struct content *content, size_t index)
{
    size_t start = index * PIECE_SIZE;
    return (struct bytes){ content->data + start, MIN(content->size - start, PIECE_SIZE) };
}

/* Adds the pieces as objects, and returns their refs. */
static struct bytes cut(struct builder *builder, const struct content *content)
{
    size_t count = (content->size + PIECE_SIZE - 1) / PIECE_SIZE;
    struct object_ref *refs = NEW_ARRAY(builder->arena, struct object_ref, count);
    if (!recall_refs(builder->packer, content, refs, count)) {
        for (size_t i = 0; i < count; i++)
            refs[i] = object_make_ref(&builder->packer->secret, piece_of(content, i));
        remember_refs(builder->packer, content, refs, count);
    }
    for (size_t i = 0; i < count; i++)
        add_object(builder, refs[i], piece_of(content, i));
    return (struct bytes){ (const char *)refs, count * sizeof(*refs) };
}

static struct value *content_record(struct builder *builder, struct arena *scratch, const struct content *content)
{
    struct value *record = value_map(scratch);
    map_set_text(record, "name", content->name);
    map_set_int(record, "size", (int64_t)content->size);
    map_set_binary(record, "digest", BYTES(content->digest));
    if (content->executable)
        map_set_bool(record, "executable", true);
    if (content->size <= INLINE_LIMIT)
        map_set_binary(record, "data", (struct bytes){ content->data, content->size });
    else
        map_set_binary(record, "pieces", cut(builder, content));
    return record;
}

/* It has no position: a comment added to a class must not make a new object for every node. */
static void pack_state(struct builder *builder, const struct state *state, struct buf *out)
{
    AUTO_ARENA struct arena *scratch = arena_new();
    struct value *record = value_map(scratch), *contents = value_list(scratch);
    for (size_t i = 0; i < state->content_count; i++)
        list_add(contents, content_record(builder, scratch, &state->contents[i]));
    map_set_text(record, "id", state->id);
    map_set_text(record, "class", state->class_name);
    map_set_text(record, "function", state->function);
    map_set_text(record, "name", state->name);
    map_set(record, "args", state->args);
    map_set_int(record, "secrecy", state->secrecy);
    map_set(record, "contents", contents);
    msgpack_write(record, out);
}

/* A part is a list of packed states, so each can be measured before it goes in. */
static void add_part(struct builder *builder, const struct value *states)
{
    struct bytes plain = msgpack_bytes(builder->arena, states);
    struct object_ref ref = object_make_ref(&builder->packer->secret, plain);
    add_object(builder, ref, plain);
    buf_add(&builder->parts, &ref, sizeof ref);
}

/* Makes one part from the states at *next on, and moves *next past them. */
static int pack_part(struct builder *builder, const struct state **next, const struct state *end, struct error *err)
{
    AUTO_ARENA struct arena *scratch = arena_new();
    struct value *states = value_list(scratch);
    const struct state *first = *next;
    for (size_t size = 0; *next < end && size < PIECE_SIZE && streq((*next)->class_name, first->class_name); ++*next) {
        AUTO_BUF struct buf packed = { 0 };
        pack_state(builder, *next, &packed);
        if (packed.length > OBJECT_LIMIT - 2 * PIECE_SIZE)
            return error_at(err, (*next)->pos, "the arguments and small files of state '%s' exceed %zu KiB",
                            state_shown_id(*next), (OBJECT_LIMIT - 2 * PIECE_SIZE) / KIB(1));
        list_add(states, value_binary(scratch, buf_bytes(&packed)));
        size += packed.length;
    }
    add_part(builder, states);
    return 0;
}

/* The state functions in use. An agent that lacks one refuses the whole catalog. */
static struct value *required_features(struct arena *arena, const struct catalog *catalog)
{
    AUTO_TABLE struct table seen = { 0 };
    struct value *features = value_list(arena);
    for (size_t i = 0; i < catalog->state_count; i++) {
        const char *function = catalog->states[i].function;
        if (!table_get(&seen, bytes_of(function))) {
            table_put(&seen, bytes_of(function), features);
            list_add(features, value_string(arena, function));
        }
    }
    return features;
}

static int compare_refs(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct object_ref));
}

/* What the catalog asks of a node. An order that site::enable_chaos drew is no part of that. */
static struct digest gist_of(const struct catalog *catalog, struct bytes parts)
{
    AUTO_BUF struct buf refs = { 0 };
    buf_add(&refs, parts.data, parts.length);
    if (catalog->chaos_seed && refs.length > 0)
        qsort(refs.data, refs.length / sizeof(struct object_ref), sizeof(struct object_ref), compare_refs);
    buf_printf(&refs, "%lld", (long long)catalog->interval);
    return digest_bytes(buf_bytes(&refs));
}

static void package_release(void *resource)
{
    struct package *package = resource;
    table_free(&package->objects);
}

static void builder_free(struct builder *builder)
{
    buf_free(&builder->parts);
}

int package_build(struct arena *arena, struct packer *packer, const struct catalog *catalog, const struct package **out,
                  struct error *err)
{
    AUTO(builder_free) struct builder builder = { arena, packer, NEW(arena, struct package) };
    arena_defer(arena, package_release, builder.package);
    for (size_t done = 0; done < catalog->state_count;) {
        const struct state *next = &catalog->states[done];
        if (pack_part(&builder, &next, catalog->states + catalog->state_count, err) < 0)
            return -1;
        done = (size_t)(next - catalog->states);
    }
    struct value *manifest = value_map(arena);
    map_set(manifest, "features", required_features(arena, catalog));
    map_set(manifest, "classes", catalog->classes);
    map_set_binary(manifest, "parts", buf_bytes(&builder.parts));
    map_set_int(manifest, "interval", catalog->interval);
    map_set_int(manifest, "chaos_seed", catalog->chaos_seed);
    struct digest gist = gist_of(catalog, buf_bytes(&builder.parts));
    map_set_binary(manifest, "gist", BYTES(gist));
    builder.package->manifest = manifest;
    *out = builder.package;
    return 0;
}

void package_names(const struct package *package, struct buf *out)
{
    FOR_EACH_IN_TABLE(const struct object, object, &package->objects)
        buf_add(out, &object->ref.name, sizeof object->ref.name);
}

bool package_object(const struct package *package, const struct digest *name, struct buf *out)
{
    const struct object *object = table_get(&package->objects, BYTES(*name));
    if (object)
        object_encrypt(&object->ref, object->plain, out);
    return object != NULL;
}
