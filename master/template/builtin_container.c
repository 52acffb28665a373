/* builtin_container.c - the methods of lists, tuples and maps. They only move values, so each keeps its secrecy. */
#include "master/template/builtin.h"

/* Inserting or removing shifts what follows. */
static bool spend_on_shift(struct render *r, const struct value *container, size_t index)
{
    return spend(r, container->type == VALUE_MAP ? value_count(container) / 4 : (value_count(container) - index) / 32);
}

BUILTIN(list_append)
{
    return append(r, args[0], args[1]) ? make_none(r) : NULL;
}

BUILTIN(list_extend)
{
    return append_all(r, args[0], args[1]) ? make_none(r) : NULL;
}

BUILTIN(list_insert_at)
{
    size_t index = clamp_index(integer_of(args[1]), value_count(args[0]));
    list_insert(args[0], index, args[2]);
    return spend_on_shift(r, args[0], index) ? make_none(r) : NULL;
}

static struct value *take_at(struct render *r, struct value *container, size_t index)
{
    struct value *item = value_at(container, index);
    value_remove_at(container, index);
    return spend_on_shift(r, container, index) ? item : NULL;
}

BUILTIN(list_pop)
{
    int64_t count = (int64_t)value_count(args[0]), index = integer_or(args[1], -1);
    if (index < -count || index >= count)
        return fail(r, "pop: the list has no item there");
    return take_at(r, args[0], clamp_index(index, (size_t)count));
}

/* The index of item between start and end, or -1 after a failure. */
static int64_t index_of(struct render *r, const struct value *list, const struct value *item, size_t start, size_t end)
{
    for (size_t i = start; i < end; i++) {
        int same = equal(r, value_at(list, i), item);
        if (same != 0)
            return same < 0 ? -1 : (int64_t)i;
    }
    return error_at(r->err, r->pos, "%s is not in the list", quoted(r, item));
}

BUILTIN(list_index)
{
    size_t count = value_count(args[0]);
    int64_t index = index_of(r, args[0], args[1], clamp_index(integer_or(args[2], 0), count),
                             clamp_index(integer_or(args[3], INT64_MAX), count));
    return index < 0 ? NULL : make_int(r, index);
}

BUILTIN(list_remove)
{
    int64_t index = index_of(r, args[0], args[1], 0, value_count(args[0]));
    return index >= 0 && take_at(r, args[0], (size_t)index) ? make_none(r) : NULL;
}

BUILTIN(list_count)
{
    int64_t count = 0;
    FOR_EACH_ITEM(item, args[0]) {
        int same = equal(r, item, args[1]);
        if (same < 0)
            return NULL;
        count += same;
    }
    return make_int(r, count);
}

void reverse_in_place(struct value *list)
{
    for (size_t low = 0, high = value_count(list); low + 1 < high; low++) {
        const struct value *item = value_at(list, low);
        list_replace(list, low, value_at(list, --high));
        list_replace(list, high, item);
    }
}

BUILTIN(list_reverse)
{
    reverse_in_place(args[0]);
    return spend(r, value_count(args[0])) ? make_none(r) : NULL;
}

BUILTIN(list_sort)
{
    const struct value *sorted = sorted_by(r, args[0], args[0], flag_or(args[2], false));
    if (value_count(args[1]))
        return fail(r, "sort takes only reverse=; the filter |sort has more");
    for (size_t i = 0; i < value_count(sorted); i++)
        list_replace(args[0], i, value_at(sorted, i));
    return sorted ? make_none(r) : NULL;
}

BUILTIN(container_clear)
{
    value_clear(args[0]);
    return make_none(r);
}

BUILTIN(container_copy)
{
    return make_copy(r, args[0]);
}

BUILTIN(map_get_or)
{
    if (!check_key(r, args[1]))
        return NULL;
    struct value *item = find_entry(r, args[0], args[1]);
    return item ? item : args[2] ? args[2] : make_none(r);
}

struct value *entry_part(struct render *r, const struct value *map, size_t index, enum series_kind part)
{
    struct value *key = value_key_at(map, index), *item = value_at(map, index);
    return part == SERIES_KEYS ? key : part == SERIES_VALUES ? item : make_pair(r, key, item);
}

struct value *map_part(struct render *r, const struct value *map, enum series_kind part)
{
    struct value *list = make_list(r);
    for (size_t i = 0; i < value_count(map); i++)
        if (!append(r, list, entry_part(r, map, i, part)))
            return NULL;
    return list;
}

struct value *key_order(struct render *r, const struct value *map)
{
    struct value *indexes = make_list(r);
    for (size_t i = 0; i < value_count(map); i++)
        if (!append(r, indexes, make_int(r, (int64_t)i)))
            return NULL;
    return sorted_by(r, indexes, map_part(r, map, SERIES_KEYS), false);
}

BUILTIN(map_view)
{
    return make_series(r, (enum series_kind)variant, args[0], NULL);
}

bool update_map(struct render *r, struct value *map, const struct value *source)
{
    if (!source || source->type == VALUE_MAP) {
        FOR_EACH_ENTRY(key, item, source)
            if (!store(r, map, key, item))
                return false;
        return true;
    }
    const struct value *pairs = items_of(r, source);
    FOR_EACH_ITEM(each, pairs) {
        const struct value *pair = items_of(r, each);
        if (pair && value_count(pair) != 2)
            return fail(r, "a map is made from a map, or from pairs of key and value");
        if (!pair || !store(r, map, value_at(pair, 0), value_at(pair, 1)))
            return false;
    }
    return pairs;
}

BUILTIN(map_update)
{
    if (value_count(args[1]) > 1)
        return fail(r, "update takes one map, and keywords");
    return update_map(r, args[0], value_at(args[1], 0)) && update_map(r, args[0], args[2]) ? make_none(r) : NULL;
}

BUILTIN(map_setdefault)
{
    if (!check_key(r, args[1]))
        return NULL;
    struct value *item = find_entry(r, args[0], args[1]);
    if (item)
        return item;
    item = args[2] ? args[2] : make_none(r);
    return store(r, args[0], args[1], item) ? item : NULL;
}

BUILTIN(map_pop)
{
    if (!check_key(r, args[1]) || !spend_on_shift(r, args[0], 0))
        return NULL;
    struct value *item = map_remove(args[0], key_in(r, args[0], args[1]));
    return item ? item : args[2] ? args[2] : fail(r, "pop: the map has no key %s", quoted(r, args[1]));
}

BUILTIN(map_popitem)
{
    size_t count = value_count(args[0]);
    if (count == 0)
        return fail(r, "popitem: the map is empty");
    const struct value *key = value_key_at(args[0], count - 1);
    return make_pair(r, key, take_at(r, args[0], count - 1));
}

BUILTIN(map_fromkeys)
{
    struct value *map = make_map(r), *item = args[2] ? args[2] : make_none(r);
    FOR_EACH_ITEM(key, args[1])
        if (!store(r, map, key, item))
            return NULL;
    return map;
}

const struct builtin list_methods[] = {
    { "append", list_append, "wu", { "self", "object" }, READS_SURFACE },
    { "extend", list_extend, "wl", { "self", "iterable" }, READS_SURFACE },
    { "insert", list_insert_at, "wiu", { "self", "index", "object" }, READS_SURFACE },
    { "pop", list_pop, "w|i", { "self", "index" }, READS_SURFACE },
    { "remove", list_remove, "wv", { "self", "value" }, READS_SURFACE },
    { "index", list_index, "vv|ii", { "self", "value", "start", "stop" }, READS_SURFACE },
    { "count", list_count, "vv", { "self", "value" }, READS_SURFACE },
    { "reverse", list_reverse, "w", { "self" }, READS_SURFACE },
    { "sort", list_sort, "w*|b", { "self", NULL, "reverse" }, READS_SURFACE },
    { "clear", container_clear, "w", { "self" }, READS_SURFACE },
    { "copy", container_copy, "v", { "self" }, READS_SURFACE },
    { 0 },
};

const struct builtin tuple_methods[] = {
    { "index", list_index, "vv|ii", { "self", "value", "start", "stop" }, READS_SURFACE },
    { "count", list_count, "vv", { "self", "value" }, READS_SURFACE },
    { 0 },
};

const struct builtin map_methods[] = {
    { "get", map_get_or, "mv|u", { "self", "key", "default" }, READS_TYPE },
    { "items", map_view, "m", { "self" }, READS_SURFACE, SERIES_ITEMS },
    { "keys", map_view, "m", { "self" }, READS_SURFACE, SERIES_KEYS },
    { "values", map_view, "m", { "self" }, READS_SURFACE, SERIES_VALUES },
    { "update", map_update, "w*=", { "" }, READS_SURFACE },
    { "setdefault", map_setdefault, "wv|u", { "self", "key", "default" }, READS_SURFACE },
    { "pop", map_pop, "wv|u", { "self", "key", "default" }, READS_SURFACE },
    { "popitem", map_popitem, "w", { "self" }, READS_SURFACE },
    { "clear", container_clear, "w", { "self" }, READS_SURFACE },
    { "copy", container_copy, "m", { "self" }, READS_SURFACE },
    { "fromkeys", map_fromkeys, "ml|u", { "self", "iterable", "value" }, READS_SURFACE },
    { 0 },
};
