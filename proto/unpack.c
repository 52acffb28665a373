#include "proto/unpack.h"

#include "common/msgpack.h"

struct unpacker {
    struct arena *arena;
    const struct object_source *source;
    struct state *states;
    size_t state_count;
    struct value *needed, *missing;
};

bool object_load(const struct object_source *source, const struct object_ref *ref, struct buf *out)
{
    AUTO_BUF struct buf object = { 0 };
    return source->read(source->self, &ref->name, &object) && object_decrypt(ref, buf_bytes(&object), out);
}

static bool need(struct unpacker *unpacker, const struct object_ref *ref, struct buf *plain)
{
    const struct value *name = value_binary(unpacker->arena, BYTES(ref->name));
    bool present = object_load(unpacker->source, ref, plain);
    map_put(unpacker->needed, name, name);
    if (!present)
        map_put(unpacker->missing, name, name);
    return present;
}

static bool read_refs(const struct value *record, const char *key, struct pieces *out)
{
    struct bytes refs = map_bytes(record, key);
    out->refs = (const struct object_ref *)refs.data;
    out->count = refs.length / sizeof(*out->refs);
    return refs.data && refs.length % sizeof(*out->refs) == 0;
}

static bool read_content(struct unpacker *unpacker, const struct value *record, struct content *out)
{
    *out = (struct content){
        .name = map_text(record, "name"),
        .size = (uint64_t)map_int(record, "size", 0),
        .data = map_text(record, "data"),
        .executable = map_bool(record, "executable"),
    };
    if (!out->name || !map_fixed(record, "digest", &out->digest, sizeof out->digest))
        return false;
    if (out->data)
        return out->size == map_bytes(record, "data").length;
    struct pieces *pieces = NEW(unpacker->arena, struct pieces);
    pieces->source = unpacker->source;
    out->pieces = pieces;
    if (!read_refs(record, "pieces", pieces))
        return false;
    for (size_t i = 0; i < pieces->count; i++) {
        AUTO(buf_wipe) struct buf plain = { 0 };
        need(unpacker, &pieces->refs[i], &plain);
    }
    return true;
}

static int read_state(struct unpacker *unpacker, const struct value *packed, struct error *err)
{
    struct value *record = NULL;
    if (value_is(packed, VALUE_STRING) && msgpack_read(unpacker->arena, packed->string, &record, err) < 0)
        return -1;
    const struct value *records = map_get(record, "contents");
    struct content *contents = NEW_ARRAY(unpacker->arena, struct content, value_count(records));
    struct state state = {
        .id = map_text(record, "id"),
        .class_name = map_text(record, "class"),
        .function = map_text(record, "function"),
        .name = map_text(record, "name"),
        .args = map_get(record, "args"),
        .secrecy = (unsigned)map_int(record, "secrecy", 0),
        .contents = contents,
        .content_count = value_count(records),
    };
    bool valid = state.id && state.class_name && state.function && state.name && value_is(state.args, VALUE_MAP);
    for (size_t i = 0; valid && i < state.content_count; i++)
        valid = read_content(unpacker, value_at(records, i), &contents[i]);
    if (!valid)
        return error_set(err, "a state is malformed");
    PUSH(unpacker->arena, unpacker->states, unpacker->state_count, state);
    return 0;
}

static int read_part(struct unpacker *unpacker, const struct object_ref *ref, struct error *err)
{
    AUTO_ARENA struct arena *scratch = arena_new();
    AUTO(buf_wipe) struct buf plain = { 0 };
    struct value *states;
    if (!need(unpacker, ref, &plain))
        return 0;
    if (msgpack_read(scratch, buf_bytes(&plain), &states, err) < 0)
        return -1;
    FOR_EACH_ITEM(packed, states)
        if (read_state(unpacker, packed, err) < 0)
            return -1;
    return 0;
}

int unpack(struct arena *arena, const struct value *manifest, const struct object_source *source, struct unpacked *out,
           struct error *err)
{
    struct unpacker unpacker = { arena, source, .needed = value_map(arena), .missing = value_map(arena) };
    struct pieces parts;
    if (!read_refs(manifest, "parts", &parts))
        return error_set(err, "the manifest is malformed");
    for (size_t i = 0; i < parts.count; i++)
        if (read_part(&unpacker, &parts.refs[i], err) < 0)
            return -1;
    struct catalog catalog = {
        .states = unpacker.states,
        .state_count = unpacker.state_count,
        .classes = map_get(manifest, "classes"),
        .interval = map_int(manifest, "interval", 0),
        .chaos_seed = map_int(manifest, "chaos_seed", 0),
    };
    *out = (struct unpacked){ catalog, unpacker.needed, unpacker.missing };
    return 0;
}
