/* access.c - truth, iteration, attributes, indexes and slices. Looking up one key never walks or counts a map. */
#include "master/template/builtin.h"

#include <math.h>

bool template_truth(const struct value *value)
{
    const struct series *series = object_of(value, &series_type);
    if (series)
        return series->kind == SERIES_GENERATOR || value_count(series->items);
    if (is_number(value))
        return real_of(value) != 0;
    if (value_is(value, VALUE_STRING))
        return value->string.length;
    return value_is(value, VALUE_OBJECT) ? !is_undefined(value) : value_count(value) > 0;
}

int truth(struct render *r, const struct value *value)
{
    return usable(r, value) ? template_truth(value) : -1;
}

static struct value *characters(struct render *r, const struct value *string)
{
    observe(r, string);
    struct value *list = make_list(r);
    for (size_t offset = 0; offset < string->string.length;)
        if (!append(r, list, make_string(r, char_next(string->string, &offset))))
            return NULL;
    return list;
}

struct value *items_of(struct render *r, const struct value *value)
{
    if (!usable(r, value))
        return NULL;
    struct series *series = object_of(value, &series_type);
    if (value->type == VALUE_LIST)
        return (struct value *)value;
    if (value->type == VALUE_MAP)
        return map_part(r, value, SERIES_KEYS);
    if (value->type == VALUE_STRING)
        return characters(r, value);
    if (!series)
        return is_nothing(value) ? make_list(r) : fail(r, "cannot loop over %s", kind_of(value));
    if (series->kind != SERIES_GENERATOR)
        return series->kind == SERIES_RANGE ? series->items : map_part(r, series->items, series->kind);
    struct value *rest = make_list(r);
    while (series->used < value_count(series->items))
        if (!append(r, rest, value_at(series->items, series->used++)))
            return NULL;
    return rest;
}

int64_t length_of(struct render *r, const struct value *value)
{
    const struct series *series = object_of(value, &series_type);
    if (series && series->kind != SERIES_GENERATOR)
        value = series->items;
    if (value->type == VALUE_STRING)
        return (int64_t)char_count(value->string);
    if (value_is_container(value) || is_nothing(value))
        return (int64_t)value_count(value);
    return error_at(r->err, r->pos, "%s has no length", kind_of(value));
}

/* Leaves *out NULL if there is none. */
static bool find_attribute(struct render *r, struct value *owner, const struct value *name, struct value **out)
{
    if (owner->type == VALUE_OBJECT)
        return !owner->object.type->attribute || owner->object.type->attribute(r, owner->object.self, name, out);
    const struct builtin *method = method_find(owner, name->string);
    if (method)
        *out = builtin_value(r, method, owner);
    else if (owner->tuple && value_count(owner) == 2) /* the pairs of groupby have names for their parts */
        *out = value_at(owner, streq(name->string.data, "grouper") ? 0 : streq(name->string.data, "list") ? 1 : 2);
    return true;
}

struct value *get_attribute(struct render *r, struct value *owner, const struct value *name)
{
    struct value *found = NULL;
    if (!defined(r, owner) || !find_attribute(r, owner, name, &found))
        return NULL;
    found = found ? found : map_find(owner, name);
    return found ? found : make_undefined(r, owner, name);
}

/* A range is indexed and sliced as a list. */
static struct value *indexable(struct value *value)
{
    const struct series *series = object_of(value, &series_type);
    return series && series->kind == SERIES_RANGE ? series->items : value;
}

static bool find_index(struct render *r, const struct value *owner, int64_t index, struct value **out)
{
    if (owner->type != VALUE_LIST && owner->type != VALUE_STRING)
        return true;
    int64_t length = length_of(r, owner);
    index += index < 0 ? length : 0;
    if (owner->type == VALUE_LIST) {
        *out = value_at(owner, (size_t)index);
        return true;
    }
    observe(r, owner);
    if (index >= 0 && index < length) {
        size_t offset = char_offset(owner->string, (size_t)index);
        if (!(*out = make_string(r, char_next(owner->string, &offset))))
            return false;
    }
    return spend_on_text(r, owner->string.length);
}

const struct value *key_in(struct render *r, const struct value *map, const struct value *key)
{
    double real = is_number(key) ? real_of(key) : NAN;
    if (real != trunc(real) || fabs(real) >= 0x1p53 || map_find(map, key))
        return key;
    const struct value spellings[] = {
        { .type = VALUE_INT, .integer = (int64_t)real },
        { .type = VALUE_FLOAT, .real = real },
        { .type = VALUE_BOOL, .boolean = real == 1 },
    };
    for (size_t i = 0; i < COUNT(spellings); i++)
        if (spellings[i].type != key->type && real_of(&spellings[i]) == real && map_find(map, &spellings[i]))
            return memcpy(NEW(r->arena, struct value), &spellings[i], sizeof *spellings);
    return key;
}

struct value *find_entry(struct render *r, const struct value *map, const struct value *key)
{
    r->steps += key->tuple ? value_count(map) : 0; /* as in store */
    return map_find(map, key_in(r, map, key));
}

struct value *get_item(struct render *r, struct value *owner, const struct value *key)
{
    if (!defined(r, owner))
        return NULL;
    observe(r, key);
    struct value *found = NULL;
    if (owner->type == VALUE_MAP && (!value_is_container(key) || key->tuple)) {
        if (!check_key(r, key))
            return NULL;
        found = find_entry(r, owner, key);
    } else if (is_integer(key) && !find_index(r, indexable(owner), integer_of(key), &found)) {
        return NULL;
    }
    if (!found && key->type == VALUE_STRING && !find_attribute(r, owner, key, &found))
        return NULL;
    return found ? found : is_undefined(key) ? (struct value *)key : make_undefined(r, owner, key);
}

size_t clamp_index(int64_t index, size_t count)
{
    return index < 0 ? (size_t)MAX(index + (int64_t)count, 0) : MIN((size_t)index, count);
}

struct stride {
    int64_t start, step, count;
};

/* Going backwards, bounds lie between -1 and length - 1. */
static int64_t slice_bound(const struct value *bound, int64_t length, bool backwards, int64_t fallback)
{
    if (bound->type == VALUE_NULL)
        return fallback;
    int64_t index = integer_of(bound);
    return index < 0 ? MAX(index + length, -(int64_t)backwards) : MIN(index, length - backwards);
}

static bool plan_slice(struct render *r, struct value *const bounds[static 3], int64_t length, struct stride *out)
{
    for (int i = 0; i < 3; i++) {
        observe(r, bounds[i]);
        if (!is_integer(bounds[i]) && bounds[i]->type != VALUE_NULL)
            return defined(r, bounds[i]) &&
                   fail(r, "the bounds of a slice must be integers, not %s", kind_of(bounds[i]));
    }
    int64_t step = bounds[2]->type == VALUE_NULL ? 1 : MAX(MIN(integer_of(bounds[2]), length + 1), -length - 1);
    if (step == 0)
        return fail(r, "the step of a slice cannot be 0");
    bool backwards = step < 0;
    int64_t start = slice_bound(bounds[0], length, backwards, backwards ? length - 1 : 0);
    int64_t stop = slice_bound(bounds[1], length, backwards, backwards ? -1 : length);
    int64_t distance = backwards ? start - stop : stop - start;
    *out = (struct stride){ start, step, distance > 0 ? (distance - 1) / llabs(step) + 1 : 0 };
    return true;
}

static struct value *slice_text(struct render *r, struct bytes text, struct stride stride)
{
    bool backwards = stride.step < 0;
    size_t offset = char_offset(text, (size_t)(stride.start + backwards));
    AUTO_BUF struct buf out = { 0 };
    for (int64_t passed = 0, taken = 0; taken < stride.count; passed++) {
        struct bytes character = backwards ? char_last(slice_of(text, 0, offset)) : char_next(text, &offset);
        offset -= backwards ? character.length : 0;
        if (passed == taken * llabs(stride.step)) {
            put(&out, character);
            taken++;
        }
    }
    return spend(r, text.length / 2) ? make_string(r, buf_bytes(&out)) : NULL;
}

struct value *get_slice(struct render *r, struct value *owner, struct value *const bounds[static 3])
{
    if (!defined(r, owner))
        return NULL;
    owner = indexable(owner);
    observe(r, owner);
    if (owner->type != VALUE_STRING && owner->type != VALUE_LIST)
        return fail(r, "%s cannot be sliced", kind_of(owner));
    struct stride stride;
    if (!plan_slice(r, bounds, length_of(r, owner), &stride))
        return NULL;
    if (owner->type == VALUE_STRING)
        return slice_text(r, owner->string, stride);
    struct value *list = owner->tuple ? make_tuple(r) : make_list(r);
    for (int64_t i = 0; i < stride.count; i++)
        if (!append(r, list, value_at(owner, (size_t)(stride.start + i * stride.step))))
            return NULL;
    return list;
}
