/* make.c - new values, marked with the position and secrecy of the operation under way and counted against limits. */
#include "master/template/render.h"

static struct value *placed(struct render *r, struct value *value)
{
    value->pos = r->pos;
    return value;
}

static struct value *computed(struct render *r, struct value *value)
{
    value->secret = r->secret;
    return placed(r, value);
}

struct value *make_none(struct render *r)
{
    return placed(r, value_null(r->arena));
}

struct value *make_bool(struct render *r, bool boolean)
{
    return computed(r, value_bool(r->arena, boolean));
}

struct value *make_verdict(struct render *r, int verdict)
{
    return verdict < 0 ? NULL : make_bool(r, verdict);
}

struct value *make_int(struct render *r, int64_t integer)
{
    return computed(r, value_int(r->arena, integer));
}

struct value *make_float(struct render *r, double real)
{
    return computed(r, value_float(r->arena, real));
}

bool check_length(struct render *r, size_t length)
{
    return length <= TEMPLATE_MAX_STRING ||
           fail(r, "text is longer than the limit of %zu MiB", TEMPLATE_MAX_STRING >> 20);
}

struct value *make_string(struct render *r, struct bytes text)
{
    return check_length(r, text.length) && spend(r, 1) ? computed(r, value_bytes(r->arena, text)) : NULL;
}

struct value *make_list(struct render *r)
{
    return placed(r, value_list(r->arena));
}

struct value *make_tuple(struct render *r)
{
    struct value *tuple = make_list(r);
    tuple->tuple = true;
    return tuple;
}

struct value *make_pair(struct render *r, const struct value *first, const struct value *second)
{
    struct value *pair = make_tuple(r);
    return append(r, pair, first) && append(r, pair, second) ? pair : NULL;
}

struct value *make_map(struct render *r)
{
    return placed(r, value_map(r->arena));
}

struct value *make_object(struct render *r, const struct object_type *type, void *self)
{
    return placed(r, value_object(r->arena, type, self));
}

struct value *make_copy(struct render *r, const struct value *container)
{
    if (!value_is(container, VALUE_MAP)) {
        struct value *list = make_list(r);
        return append_all(r, list, container) ? list : NULL;
    }
    struct value *map = make_map(r);
    map->ordered = container->ordered;
    FOR_EACH_ENTRY(key, item, container)
        if (!store(r, map, key, item))
            return NULL;
    return map;
}

bool append(struct render *r, struct value *list, const struct value *item)
{
    if (!item || !spend(r, 1))
        return false;
    list_add(list, item);
    return true;
}

bool append_all(struct render *r, struct value *list, const struct value *items)
{
    /* Counted first, as the two may be one. */
    for (size_t i = 0, count = value_count(items); i < count; i++)
        if (!append(r, list, value_at(items, i)))
            return false;
    return items;
}

static bool check_key_below(struct render *r, const struct value *key, int depth)
{
    if (!usable(r, key) || !descend(r, depth))
        return false;
    if (value_is_container(key) && !key->tuple)
        return fail(r, "%s cannot be a key", kind_of(key));
    FOR_EACH_ITEM(item, key)
        if (!check_key_below(r, item, depth + 1))
            return false;
    return key->type != VALUE_STRING || spend_on_text(r, key->string.length);
}

bool check_key(struct render *r, const struct value *key)
{
    return check_key_below(r, key, 0);
}

bool check_writable(struct render *r, const struct value *container)
{
    return !container->frozen || fail(r, "this data is shared and cannot be changed; change a copy");
}

bool store(struct render *r, struct value *map, const struct value *key, const struct value *item)
{
    if (!item || !check_writable(r, map) || !check_key(r, key))
        return false;
    /* Maps have no index for tuples, and search for them. */
    if (key->tuple && !spend(r, value_count(map)))
        return false;
    map_put(map, key_in(r, map, key), item);
    return true;
}

void put(struct buf *out, struct bytes text)
{
    if (out->length <= TEMPLATE_MAX_STRING)
        buf_add(out, text.data, text.length);
}

void put_repeated(struct buf *out, struct bytes text, int64_t count)
{
    if (count <= 0 || text.length == 0 || out->length > TEMPLATE_MAX_STRING)
        return;
    size_t total = text.length * MIN((uint64_t)count, (TEMPLATE_MAX_STRING - out->length) / text.length + 1);
    char *copies = memcpy(buf_extend(out, total), text.data, text.length);
    for (size_t done = text.length; done < total; done *= 2)
        memcpy(copies + done, copies, MIN(done, total - done));
}
