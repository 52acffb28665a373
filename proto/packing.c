#include "proto/packing.h"

#include "common/msgpack.h"

#include <stdatomic.h>

#define SMALL_FILE KIB(4)
#define LEAST_BUNDLE KIB(8)
#define UNFINISHED_RECORD (sizeof(struct object_ref) + 8) /* what a bundle adds to a content's */
#define STATE_LIMIT (OBJECT_LIMIT - 2 * PIECE_SIZE)

struct section {
    const struct state *states;
    size_t count;
    _Atomic(struct packing *) packing;
};

enum { VERBATIM, RENDERED, BUNDLE_KINDS };

/* The small files of one kind, of the part that is being made. */
struct bundle {
    struct span *spans;
    struct value **records; /* one for each span, which is yet to say where the bytes are */
    size_t count, size;
};

struct part_maker {
    struct packing *packing;
    struct packer *packer;
    struct arena *scratch;
    struct bundle bundles[BUNDLE_KINDS];
    size_t size; /* of the part, but for small files */
};

/* It does not copy. */
static struct value *borrowed(struct arena *arena, struct bytes bytes, bool binary)
{
    struct value *value = NEW(arena, struct value);
    *value = (struct value){ .type = VALUE_STRING, .binary = binary, .string = bytes };
    return value;
}

static void add_object(struct packing *packing, struct object object)
{
    const size_t size = object.span_count * sizeof(*object.spans);
    struct object *kept = NEW(packing->arena, struct object);
    *kept = object;
    kept->spans = memcpy(arena_alloc(packing->arena, 1, size), object.spans, size);
    table_put(&packing->objects, BYTES(kept->ref.name), kept);
}

static int add_pieces(struct part_maker *maker, const struct content *content, struct value *record, struct error *err)
{
    const size_t count = piece_count(content);
    struct object_ref *refs = NEW_ARRAY(maker->scratch, struct object_ref, count);
    if (packer_name_pieces(maker->packer, content, refs, err) < 0)
        return -1;
    for (size_t i = 0; i < count; i++) {
        const struct span piece = piece_of(content, i);
        add_object(maker->packing, (struct object){ refs[i], &piece, 1 });
    }
    list_add(record, value_binary(maker->scratch, (struct bytes){ (const char *)refs, count * sizeof(*refs) }));
    list_add(record, value_int(maker->scratch, 0));
    return 0;
}

static void hold_bytes(struct arena *arena, struct value *record, const struct content *content)
{
    list_add(record, borrowed(arena, (struct bytes){ content->data, content->size }, true));
}

static int close_bundle(struct part_maker *maker, size_t kind, struct error *err)
{
    const struct bundle bundle = maker->bundles[kind];
    struct object object = { .spans = bundle.spans, .span_count = bundle.count };
    maker->bundles[kind] = (struct bundle){ 0 };
    if (bundle.size < LEAST_BUNDLE) {
        for (size_t i = 0; i < bundle.count; i++)
            hold_bytes(maker->scratch, bundle.records[i], bundle.spans[i].content);
        return 0;
    }
    if (packer_name_bundle(maker->packer, &object, kind == VERBATIM, err) < 0)
        return -1;
    add_object(maker->packing, object);
    const struct value *ref = value_binary(maker->scratch, BYTES(object.ref));
    for (size_t i = 0, offset = 0; i < bundle.count; offset += bundle.spans[i++].length) {
        list_add(bundle.records[i], ref);
        list_add(bundle.records[i], value_int(maker->scratch, (int64_t)offset));
    }
    return 0;
}

/* The record of a small file is finished when its bundle closes. */
static int add_content(struct part_maker *maker, const struct content *content, struct value *record, struct error *err)
{
    struct arena *arena = maker->scratch;
    list_add(record, borrowed(arena, bytes_of(content->name), false));
    list_add(record, value_int(arena, (int64_t)content->size));
    list_add(record, borrowed(arena, BYTES(content->digest), true));
    list_add(record, value_bool(arena, content->executable));
    if (content->size > SMALL_FILE)
        return add_pieces(maker, content, record, err);
    if (content->size == 0 || ends_with(content->name, "/")) {
        hold_bytes(arena, record, content);
        return 0;
    }
    const size_t kind = content->rendered ? RENDERED : VERBATIM;
    struct bundle *bundle = &maker->bundles[kind];
    size_t count = bundle->count;
    PUSH(arena, bundle->records, count, record);
    PUSH(arena, bundle->spans, bundle->count, (struct span){ content, 0, content->size });
    bundle->size += content->size;
    return bundle->size >= PIECE_SIZE ? close_bundle(maker, kind, err) : 0;
}

/* It has no position: a comment added to a class must not make a new object for every node. */
static int add_state(struct part_maker *maker, const struct state *state, struct value *record, struct error *err)
{
    struct arena *arena = maker->scratch;
    struct value *contents = value_list(arena);
    const struct value *fields[STATE_FIELDS] = {
        [STATE_ID] = borrowed(arena, bytes_of(state->id), false),
        [STATE_CLASS] = borrowed(arena, bytes_of(state->class_name), false),
        [STATE_FUNCTION] = borrowed(arena, bytes_of(state->function), false),
        [STATE_NAME] = borrowed(arena, bytes_of(state->name), false),
        [STATE_ARGS] = state->args,
        [STATE_SECRECY] = value_int(arena, state->secrecy),
        [STATE_CONTENTS] = contents,
    };
    for (size_t i = 0; i < STATE_FIELDS; i++)
        list_add(record, fields[i]);
    for (size_t i = 0; i < state->content_count; i++) {
        list_add(contents, value_list(arena));
        if (add_content(maker, &state->contents[i], value_at(contents, i), err) < 0)
            return error_locate(err, state->pos);
    }
    const size_t size = msgpack_size(record) + state->content_count * UNFINISHED_RECORD;
    if (size > STATE_LIMIT)
        return error_at(err, state->pos, "the arguments and the list of files of state '%s' exceed %zu KiB",
                        state_shown_id(state), STATE_LIMIT / KIB(1));
    maker->size += size;
    if (!map_get(maker->packing->functions, state->function))
        map_set_bool(maker->packing->functions, state->function, true);
    return 0;
}

/* Makes one part from the states at *next on, and moves *next past them. */
static int add_part(struct packing *packing, struct packer *packer, const struct state **next, const struct state *end,
                    struct error *err)
{
    AUTO_ARENA struct arena *scratch = arena_new_sized(KIB(64));
    struct part_maker maker = { packing, packer, scratch };
    struct value *records = value_list(scratch);
    for (; *next < end && maker.size < PIECE_SIZE; ++*next) {
        struct value *record = value_list(scratch);
        list_add(records, record);
        if (add_state(&maker, *next, record, err) < 0)
            return -1;
    }
    for (size_t kind = 0; kind < BUNDLE_KINDS; kind++)
        if (close_bundle(&maker, kind, err) < 0)
            return -1;
    const struct bytes plain = msgpack_bytes(packing->arena, records);
    const struct object_ref ref = packer_name_bytes(packer, plain);
    struct content *content = NEW(packing->arena, struct content);
    *content = (struct content){ .size = plain.length, .data = plain.data };
    add_object(packing, (struct object){ ref, &(struct span){ content, 0, plain.length }, 1 });
    PUSH(packing->arena, packing->parts, packing->part_count, ref);
    return 0;
}

static void packing_free(struct packing *packing)
{
    if (!packing)
        return;
    table_free(&packing->objects);
    arena_free(&(struct arena *){ packing->arena });
}

static struct packing *packing_new(const struct section *section, struct packer *packer, struct error *err)
{
    struct arena *arena = arena_new();
    struct packing *packing = NEW(arena, struct packing);
    *packing = (struct packing){ arena, .functions = value_map(arena) };
    for (const struct state *next = section->states; next < section->states + section->count;) {
        if (add_part(packing, packer, &next, section->states + section->count, err) < 0) {
            packing_free(packing);
            return NULL;
        }
    }
    value_freeze(packing->functions);
    return packing;
}

/* Threads that race all make the same, and one of them keeps it. */
int section_pack(struct section *section, struct packer *packer, const struct packing **out, struct error *err)
{
    if (!section->packing) {
        struct packing *none = NULL, *made = packing_new(section, packer, err);
        if (!made)
            return -1;
        if (!atomic_compare_exchange_strong(&section->packing, &none, made))
            packing_free(made);
    }
    *out = section->packing;
    return 0;
}

static void section_release(void *resource)
{
    struct section *section = resource;
    packing_free(section->packing);
}

struct section *section_new(struct arena *arena, const struct state *states, size_t count)
{
    struct section *section = NEW(arena, struct section);
    section->states = states;
    section->count = count;
    arena_defer(arena, section_release, section);
    return section;
}
