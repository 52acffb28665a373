#include "proto/unpack.h"

#include "common/msgpack.h"
#include "proto/packing.h"

/* Neighbouring states have their files in the same bundles, of which a part has two kinds. */
struct loader {
    const struct object_source *source;
    struct loaded {
        struct digest name;
        struct buf plain; /* has no data if the slot is empty */
    } recent[2];          /* the latest first */
};

struct pieces {
    struct loader *loader;
    const struct object_ref *refs;
    size_t count;
    uint64_t offset; /* of the content, in the first */
};

struct unpacker {
    struct arena *arena;
    struct loader *loader;
    struct state *states;
    size_t state_count;
    struct unpacked found;
};

static void loader_release(void *resource)
{
    struct loader *loader = resource;
    for (size_t i = 0; i < COUNT(loader->recent); i++)
        buf_wipe(&loader->recent[i].plain);
}

/* NULL if the object is absent or damaged. What it gives lasts until the next call. */
static const struct buf *load(struct loader *loader, const struct object_ref *ref)
{
    const struct object_source *source = loader->source;
    struct loaded *latest = &loader->recent[0], older = loader->recent[1];
    if (!latest->plain.data || !digest_equal(latest->name, ref->name)) {
        loader->recent[1] = *latest;
        *latest = older;
    }
    if (latest->plain.data && digest_equal(latest->name, ref->name))
        return &latest->plain;
    buf_wipe(&latest->plain);
    latest->name = ref->name;
    const bool found = source->read(source->self, &ref->name, &latest->plain);
    if (found && object_decrypt(ref, &latest->plain))
        return &latest->plain;
    buf_free(&latest->plain);
    if (found)
        source->doubt(source->self);
    return NULL;
}

bool object_is_sound(const struct object_source *source, const struct digest *name)
{
    AUTO_BUF struct buf object = { 0 };
    return source->read(source->self, name, &object) && digest_equal(digest_bytes(buf_bytes(&object)), *name);
}

int pieces_stream(const struct pieces *pieces, uint64_t size, content_consumer *consume, void *context,
                  struct error *err)
{
    for (size_t i = 0; i < pieces->count; i++) {
        const struct buf *plain = load(pieces->loader, &pieces->refs[i]);
        const uint64_t start = i == 0 ? pieces->offset : 0;
        if (!plain || start > plain->length)
            return error_set(err, "a piece of the file is missing from the agent's cache, or damaged");
        const struct bytes piece = { plain->data + start, MIN(size, plain->length - start) };
        size -= piece.length;
        if (consume(context, piece, err) < 0)
            return -1;
    }
    return size == 0 ? 0 : error_set(err, "the file's pieces are too short");
}

static void note(struct arena *arena, struct value *names, const struct object_ref *ref)
{
    if (map_find(names, &(struct value){ .type = VALUE_STRING, .string = BYTES(ref->name) }))
        return;
    const struct value *name = value_binary(arena, BYTES(ref->name));
    map_put(names, name, name);
}

static bool read_refs(const struct value *refs, struct pieces *out)
{
    if (!value_text(refs) || refs->string.length % sizeof(*out->refs) != 0)
        return false;
    out->refs = (const struct object_ref *)refs->string.data;
    out->count = refs->string.length / sizeof(*out->refs);
    return true;
}

static bool read_content(struct unpacker *unpacker, const struct value *record, struct content *out)
{
    const struct value *size = value_at(record, FILE_SIZE), *digest = value_at(record, FILE_DIGEST);
    const struct value *executable = value_at(record, FILE_EXECUTABLE), *source = value_at(record, FILE_SOURCE);
    const struct value *offset = value_at(record, FILE_OFFSET);
    if (!value_text(value_at(record, FILE_NAME)) || !value_is(size, VALUE_INT) || !value_text(digest) ||
        digest->string.length != sizeof out->digest || !value_is(executable, VALUE_BOOL) || !value_text(source))
        return false;
    *out = (struct content){ .name = value_text(value_at(record, FILE_NAME)),
                             .size = (uint64_t)size->integer,
                             .executable = executable->boolean };
    memcpy(&out->digest, digest->string.data, sizeof out->digest);
    if (!value_is(offset, VALUE_INT)) {
        out->data = value_text(source);
        return out->size == source->string.length;
    }
    struct pieces *pieces = NEW(unpacker->arena, struct pieces);
    *pieces = (struct pieces){ unpacker->loader, .offset = (uint64_t)offset->integer };
    out->pieces = pieces;
    if (!read_refs(source, pieces))
        return false;
    for (size_t i = 0; i < pieces->count; i++)
        note(unpacker->arena, unpacker->found.unread, &pieces->refs[i]);
    return true;
}

static bool read_state(struct unpacker *unpacker, const struct value *record)
{
    const struct value *records = value_at(record, STATE_CONTENTS), *secrecy = value_at(record, STATE_SECRECY);
    struct content *contents = NEW_ARRAY(unpacker->arena, struct content, value_count(records));
    const struct state state = {
        .id = value_text(value_at(record, STATE_ID)),
        .class_name = value_text(value_at(record, STATE_CLASS)),
        .function = value_text(value_at(record, STATE_FUNCTION)),
        .name = value_text(value_at(record, STATE_NAME)),
        .args = value_at(record, STATE_ARGS),
        .secrecy = value_is(secrecy, VALUE_INT) ? (unsigned)secrecy->integer : SECRET_BODY,
        .contents = contents,
        .content_count = value_count(records),
    };
    if (!state.id || !state.class_name || !state.function || !state.name || !value_is(state.args, VALUE_MAP))
        return false;
    for (size_t i = 0; i < state.content_count; i++)
        if (!read_content(unpacker, value_at(records, i), &contents[i]))
            return false;
    PUSH(unpacker->arena, unpacker->states, unpacker->state_count, state);
    return true;
}

static int read_part(struct unpacker *unpacker, const struct object_ref *ref, struct error *err)
{
    const struct buf *plain = load(unpacker->loader, ref);
    struct value *records;
    note(unpacker->arena, unpacker->found.needed, ref);
    if (!plain) {
        note(unpacker->arena, unpacker->found.missing, ref);
        return 0;
    }
    if (msgpack_read(unpacker->arena, buf_bytes(plain), &records, err) < 0)
        return -1;
    FOR_EACH_ITEM(record, records)
        if (!read_state(unpacker, record))
            return error_set(err, "a state is malformed");
    return 0;
}

int unpack(struct arena *arena, const struct value *manifest, const struct object_source *source, struct unpacked *out,
           struct error *err)
{
    struct unpacker unpacker = {
        arena, NEW(arena, struct loader),
        .found = { .needed = value_map(arena), .missing = value_map(arena), .unread = value_map(arena) }
    };
    struct pieces parts;
    unpacker.loader->source = source;
    arena_defer(arena, loader_release, unpacker.loader);
    if (!read_refs(map_get(manifest, "parts"), &parts))
        return error_set(err, "the manifest is malformed");
    for (size_t i = 0; i < parts.count; i++)
        if (read_part(&unpacker, &parts.refs[i], err) < 0)
            return -1;
    FOR_EACH_ITEM(name, unpacker.found.unread)
        map_put(unpacker.found.needed, name, name);
    *out = unpacker.found;
    out->catalog = (struct catalog){
        .states = unpacker.states,
        .state_count = unpacker.state_count,
        .classes = map_get(manifest, "classes"),
        .interval = map_int(manifest, "interval", 0),
        .chaos_seed = map_int(manifest, "chaos_seed", 0),
    };
    return 0;
}
