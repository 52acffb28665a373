#include "proto/trunk.h"

#include "common/clock.h"

/* About what a parcel takes in memory, besides its frame. */
#define PARCEL_OVERHEAD 512
#define BUNDLE_TARGET MIB(1)

/* A bundle counts as at least LEAST_COST, so the window bounds both their bytes and their number. */
#define WINDOW ((int64_t)MIB(8))
#define LEAST_COST KIB(128)

/* Small parcels have more room, so that a flood of large ones does not cut off every peer. */
#define LARGE_PARCEL KIB(4)
#define ROOM_FOR_LARGE MIB(48)
#define ROOM_FOR_SMALL MIB(64)

enum { FIELD_KIND, FIELD_CHANNEL, FIELD_KEY, FIELD_FRAME, FIELD_COUNT };

struct bundle {
    struct bundle *next;
    struct arena *arena;
    struct value *parcels;
    size_t size;
};

static size_t parcel_size(const struct parcel *parcel)
{
    return parcel->frame.length + PARCEL_OVERHEAD;
}

static int64_t bundle_cost(size_t size)
{
    return size ? (int64_t)MAX(size, LEAST_COST) : 0;
}

static struct bundle *take_first(struct trunk *trunk, struct arena *holder)
{
    struct bundle *bundle = trunk->first;
    struct arena *arena = bundle->arena;
    trunk->first = bundle->next;
    trunk->last = trunk->first ? trunk->last : NULL;
    trunk->waiting -= bundle->size;
    arena_keep(holder, arena);
    arena_free(&arena);
    return bundle;
}

void trunk_free(struct trunk *trunk)
{
    AUTO_ARENA struct arena *holder = arena_new();
    while (trunk->first)
        take_first(trunk, holder);
    *trunk = (struct trunk){ 0 };
}

static struct bundle *bundle_with_room(struct trunk *trunk, size_t size)
{
    if (trunk->last && trunk->last->size + size <= BUNDLE_TARGET)
        return trunk->last;
    struct arena *arena = arena_new();
    struct bundle *bundle = NEW(arena, struct bundle);
    *bundle = (struct bundle){ .arena = arena, .parcels = value_list(arena) };
    *(trunk->last ? &trunk->last->next : &trunk->first) = bundle;
    return trunk->last = bundle;
}

bool trunk_add(struct trunk *trunk, const struct parcel *parcel, int64_t delay)
{
    size_t size = parcel_size(parcel);
    if (size > BUNDLE_LIMIT - KIB(1) || trunk->waiting + size > (size > LARGE_PARCEL ? ROOM_FOR_LARGE : ROOM_FOR_SMALL))
        return false;
    int64_t due = clock_steady() + delay;
    trunk->due = trunk->first ? MIN(trunk->due, due) : due;
    struct bundle *bundle = bundle_with_room(trunk, size);
    struct arena *arena = bundle->arena;
    struct value *fields = value_list(arena);
    list_add(fields, value_int(arena, parcel->kind));
    list_add(fields, value_int(arena, parcel->channel));
    list_add(fields, parcel->key ? value_binary(arena, BYTES(*parcel->key)) : value_null(arena));
    list_add(fields, parcel->frame.data ? value_binary(arena, parcel->frame) : value_null(arena));
    list_add(bundle->parcels, fields);
    bundle->size += size;
    trunk->waiting += size;
    return true;
}

static bool may_send(const struct trunk *trunk)
{
    return trunk->first && trunk->sent - trunk->acked < WINDOW;
}

int64_t trunk_due(const struct trunk *trunk)
{
    if (trunk->taken - trunk->claimed >= WINDOW / 4)
        return 0;
    return may_send(trunk) ? trunk->due : NEVER;
}

struct value *trunk_next(struct trunk *trunk, struct arena *arena)
{
    if (trunk_due(trunk) > clock_steady())
        return NULL;
    struct value *body = value_map(arena);
    if (may_send(trunk)) {
        const struct bundle *bundle = take_first(trunk, arena);
        trunk->sent += bundle_cost(bundle->size);
        map_set(body, "parcels", bundle->parcels);
    }
    trunk->claimed = trunk->taken;
    map_set_int(body, "sent", trunk->sent);
    map_set_int(body, "taken", trunk->taken);
    return body;
}

static bool read_parcel(const struct value *fields, struct parcel *out)
{
    const struct value *kind = value_at(fields, FIELD_KIND), *channel = value_at(fields, FIELD_CHANNEL);
    const struct value *key = value_at(fields, FIELD_KEY), *frame = value_at(fields, FIELD_FRAME);
    if (value_count(fields) != FIELD_COUNT || !value_is(kind, VALUE_INT) || kind->integer < PARCEL_FRAME ||
        kind->integer > PARCEL_GONE || !value_is(channel, VALUE_INT) || (uint64_t)channel->integer > UINT32_MAX)
        return false;
    *out = (struct parcel){ (enum parcel_kind)kind->integer, (uint32_t)channel->integer };
    if (value_text(key) && key->string.length == KEY_BYTES)
        out->key = (const struct public_key *)key->string.data;
    if (value_text(frame))
        out->frame = frame->string;
    return true;
}

int trunk_take(struct trunk *trunk, struct arena *arena, const struct value *body, const struct parcel **parcels,
               size_t *count, struct error *err)
{
    const struct value *list = map_get(body, "parcels");
    int64_t sent = map_int(body, "sent", -1), acked = map_int(body, "taken", -1);
    size_t size = 0;
    struct parcel *read = NEW_ARRAY(arena, struct parcel, value_count(list));
    for (size_t i = 0; i < value_count(list); i++) {
        if (!read_parcel(value_at(list, i), &read[i]))
            return error_set(err, "a bundle holds a malformed parcel");
        size += parcel_size(&read[i]);
    }
    if (sent != trunk->taken + bundle_cost(size) || acked < trunk->acked || acked > trunk->sent)
        return error_set(err, "a bundle's counts are wrong");
    /* This bounds the work that the other end can ask for between two answers. */
    if ((value_count(list) > 1 && size > BUNDLE_TARGET) || (size && trunk->taken - trunk->claimed >= WINDOW))
        return error_set(err, "a bundle holds more than its sender had room for");
    trunk->taken = sent;
    trunk->acked = acked;
    *parcels = read;
    *count = value_count(list);
    return 0;
}
