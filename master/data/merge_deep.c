#include "master/data/merge_deep.h"

#include "common/lists.h"
#include "master/data/ruby.h"
#include "master/data/settle.h"

struct deep {
    struct arena *arena;
    const struct strategy *strategy;
    const struct value *unsortable; /* an item that sort_merged_arrays could not place */
};

static struct value *list_at(struct arena *arena, struct pos pos)
{
    struct value *list = value_list(arena);
    list->pos = pos;
    return list;
}

/* item less the knockout prefix, which counts at the start of any line; NULL if it has none. */
static const struct value *knocked_out(const struct deep *deep, const struct value *item)
{
    const char *prefix = deep->strategy->knockout_prefix, *line = value_text(item);
    if (!prefix || !line)
        return NULL;
    AUTO_BUF struct buf rest = { 0 };
    bool found = false;
    for (size_t length; *line; line += length) {
        if (starts_with(line, prefix)) {
            line += strlen(prefix);
            found = true;
        }
        length = strcspn(line, "\n");
        length += line[length] == '\n';
        buf_add(&rest, line, length);
    }
    return found ? value_bytes(deep->arena, buf_bytes(&rest)) : NULL;
}

static bool is_number(const struct value *value)
{
    return value->type == VALUE_INT || value->type == VALUE_FLOAT;
}

static long double number_of(const struct value *value)
{
    return value->type == VALUE_INT ? (long double)value->integer : value->real;
}

/* Ruby's <=>. */
static int compare(const struct value *a, const struct value *b, void *context)
{
    struct deep *deep = context;
    if (is_number(a) && is_number(b))
        return (number_of(a) > number_of(b)) - (number_of(a) < number_of(b));
    if (a->type == VALUE_STRING && b->type == VALUE_STRING)
        return strcmp(value_text(a), value_text(b));
    if (a->type == VALUE_LIST && b->type == VALUE_LIST) {
        int order = 0;
        for (size_t i = 0; order == 0 && i < MIN(value_count(a), value_count(b)); i++)
            order = compare(value_at(a, i), value_at(b, i), deep);
        return order ? order : (value_count(a) > value_count(b)) - (value_count(a) < value_count(b));
    }
    if (!value_equal(a, b))
        deep->unsortable = b;
    return 0;
}

static bool holds_only_maps(const struct value *list)
{
    FOR_EACH_ITEM(item, list)
        if (item->type != VALUE_MAP)
            return false;
    return true;
}

/* The gem merges a new item with a shallow copy of itself. That spends its knockouts, drops repeats and sorts. */
enum kinship {
    UNRELATED,
    COPY,
    SAME, /* one list on both sides, so that what a knockout takes from low is gone from high too */
};

static const struct value *merge_value(struct deep *deep, const struct value *high, const struct value *low,
                                       enum kinship kinship);

static struct value *merge_by_position(struct deep *deep, const struct value *high, const struct value *low,
                                       enum kinship kinship)
{
    struct value *list = list_at(deep->arena, high->pos);
    for (size_t i = 0; i < MAX(value_count(high), value_count(low)); i++)
        list_add(list, i < value_count(high) ? merge_value(deep, value_at(high, i), value_at(low, i), kinship)
                                             : value_at(low, i));
    return list;
}

static const struct value *merge_list(struct deep *deep, const struct value *high, const struct value *low,
                                      enum kinship kinship)
{
    struct value *added = list_at(deep->arena, high->pos), *kept = list_at(deep->arena, low->pos);
    struct value *removed = value_map(deep->arena);
    bool clears = false;
    FOR_EACH_ITEM(item, high) {
        const struct value *victim = knocked_out(deep, item);
        if (!victim) {
            list_add(added, item);
            continue;
        }
        clears |= victim->string.length == 0;
        map_put(removed, victim, item);
        map_put(removed, item, item);
    }
    if (low->type != VALUE_LIST)
        return added;
    FOR_EACH_ITEM(item, low)
        if (!clears && !map_find(removed, item))
            list_add(kept, item);
    if (kinship == SAME)
        added = kept;
    bool by_position = deep->strategy->merge_hash_arrays && holds_only_maps(added) && holds_only_maps(kept);
    struct value *list = by_position ? merge_by_position(deep, added, kept, kinship == UNRELATED ? UNRELATED : SAME)
                                     : ruby_union(deep->arena, kept, added);
    if (deep->strategy->sort_merged_arrays)
        list_sort_by(list, compare, deep);
    return list;
}

static const struct value *merge_map(struct deep *deep, const struct value *high, const struct value *low,
                                     enum kinship kinship)
{
    if (value_count(high) == 0)
        return low;
    /* Over anything but a map, the gem takes high for low at its first key, and goes on merging with the second. */
    bool replaces = low->type != VALUE_MAP;
    struct value *map = shallow_copy(deep->arena, replaces ? high : low);
    for (size_t i = replaces ? 1 : 0; i < value_count(high); i++) {
        const struct value *key = value_key_at(high, i), *item = value_at(high, i), *below = map_find(map, key);
        if (!ruby_truth(below))
            map_put(map, key, merge_value(deep, item, item, COPY));
        else
            map_put(map, key, merge_value(deep, item, below, replaces || kinship != UNRELATED ? SAME : UNRELATED));
    }
    return map;
}

static const struct value *merge_value(struct deep *deep, const struct value *high, const struct value *low,
                                       enum kinship kinship)
{
    if (!ruby_truth(low))
        return low && high->type == VALUE_NULL ? low : high;
    if (high->type == VALUE_NULL)
        return low;
    if (high->type == VALUE_MAP)
        return merge_map(deep, high, low, kinship);
    if (high->type == VALUE_LIST)
        return merge_list(deep, high, low, kinship);
    if (!knocked_out(deep, high))
        return high;
    struct value *blank = value_string(deep->arena, "");
    blank->pos = high->pos;
    return blank;
}

int merge_deep(struct arena *arena, const struct strategy *strategy, const struct value **high, const struct value *low,
               struct error *err)
{
    struct deep deep = { arena, strategy };
    const struct value *merged = merge_value(&deep, *high, low, UNRELATED);
    if (deep.unsortable)
        return error_at(err, deep.unsortable->pos, "sort_merged_arrays cannot order %s among the other items",
                        value_type_name(deep.unsortable->type));
    *high = merged;
    return 0;
}
