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
    struct {
        struct bytes id, class_name, function, file_name, source;
    } last; /* for take_string */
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

static bool read_refs(struct bytes refs, struct pieces *out)
{
    out->refs = (const struct object_ref *)refs.data;
    out->count = refs.length / sizeof(*out->refs);
    return refs.data && refs.length % sizeof(*out->refs) == 0;
}

/* Neighbours have much in common, so a string that repeats the one before it is kept once. */
static struct bytes take_string(struct msgpack_reader *part, struct bytes *before)
{
    const struct bytes string = msgpack_take_string(part);
    if (!before->data || !bytes_equal(string, *before))
        *before = (struct bytes){ arena_copy(part->arena, string.data, string.length), string.length };
    return *before;
}

static bool read_content(struct unpacker *unpacker, struct msgpack_reader *part, struct content *out)
{
    const size_t fields = msgpack_take_list(part);
    out->name = take_string(part, &unpacker->last.file_name).data;
    out->size = (uint64_t)msgpack_take_int(part);
    const struct bytes digest = msgpack_take_string(part);
    out->executable = msgpack_take_bool(part);
    const struct bytes source = take_string(part, &unpacker->last.source);
    if (fields < FILE_OFFSET || digest.length != sizeof out->digest)
        return false;
    memcpy(&out->digest, digest.data, sizeof out->digest);
    if (fields == FILE_OFFSET) {
        out->data = source.data;
        return out->size == source.length;
    }
    struct pieces *pieces = NEW(unpacker->arena, struct pieces);
    *pieces = (struct pieces){ unpacker->loader, .offset = (uint64_t)msgpack_take_int(part) };
    out->pieces = pieces;
    msgpack_skip(part, fields - FILE_FIELDS);
    if (!read_refs(source, pieces))
        return false;
    for (size_t i = 0; i < pieces->count; i++)
        note(unpacker->arena, unpacker->found.unread, &pieces->refs[i]);
    return true;
}

static bool read_state(struct unpacker *unpacker, struct msgpack_reader *part)
{
    const size_t fields = msgpack_take_list(part), earlier = unpacker->state_count;
    struct state state = { 0 };
    state.id = take_string(part, &unpacker->last.id).data;
    state.class_name = take_string(part, &unpacker->last.class_name).data;
    state.function = take_string(part, &unpacker->last.function).data;
    state.name = take_string(part, &unpacker->last.id).data; /* often the same as the id */
    state.args = msgpack_take(part, earlier ? unpacker->states[earlier - 1].args : NULL);
    state.secrecy = (unsigned)msgpack_take_int(part);
    state.content_count = msgpack_take_list(part);
    if (state.content_count > part->rest.length / DIGEST_BYTES) /* each has a digest */
        return false;
    struct content *contents = NEW_ARRAY(unpacker->arena, struct content, state.content_count);
    state.contents = contents;
    for (size_t i = 0; i < state.content_count; i++)
        if (!read_content(unpacker, part, &contents[i]))
            return false;
    if (fields < STATE_FIELDS || !value_is(state.args, VALUE_MAP))
        return false;
    msgpack_skip(part, fields - STATE_FIELDS);
    PUSH(unpacker->arena, unpacker->states, unpacker->state_count, state);
    return !part->problem;
}

static int read_part(struct unpacker *unpacker, const struct object_ref *ref, struct error *err)
{
    const struct buf *plain = load(unpacker->loader, ref);
    note(unpacker->arena, unpacker->found.needed, ref);
    if (!plain) {
        note(unpacker->arena, unpacker->found.missing, ref);
        return 0;
    }
    struct msgpack_reader part = { unpacker->arena, buf_bytes(plain) };
    size_t left = msgpack_take_list(&part);
    while (left > 0 && read_state(unpacker, &part))
        left--;
    return left > 0 || part.problem || part.rest.length > 0 ? error_set(err, "a state is malformed") : 0;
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
    if (!read_refs(map_bytes(manifest, "parts"), &parts))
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
