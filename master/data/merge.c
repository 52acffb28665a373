#include "master/data/merge.h"

#include "master/data/config.h"
#include "master/data/settle.h"

static const char *const names[] = {
    [MERGE_DEFAULT] = "default", [MERGE_FIRST] = "first", [MERGE_UNIQUE] = "unique",
    [MERGE_HASH] = "hash",       [MERGE_DEEP] = "deep",
};

int merge_parse(const char *name, enum merge *out, struct error *err)
{
    for (size_t i = 0; i < COUNT(names); i++)
        if (streq(name, names[i])) {
            *out = (enum merge)i;
            return 0;
        }
    return error_set(err, "unknown merge; there are first, unique, hash and deep");
}

const char *merge_name(enum merge merge)
{
    return names[merge];
}

static int read_deep_options(const struct value *setting, struct strategy *strategy, struct error *err)
{
    static const char *const plain[] = { "strategy", NULL };
    static const char *const deep[] = { "strategy",          "knockout_prefix", "sort_merged_arrays",
                                        "merge_hash_arrays", "merge_debug",     NULL };
    if (config_check_map(setting, "this merge", strategy->kind == MERGE_DEEP ? deep : plain, err) < 0)
        return -1;
    FOR_EACH_ENTRY(key, option, setting) {
        const char *name = value_text(key);
        if (option->type == VALUE_NULL || streq(name, "strategy"))
            continue;
        if (streq(name, "knockout_prefix") && config_check_text(option, name, err) < 0)
            return -1;
        if (!streq(name, "knockout_prefix") && option->type != VALUE_BOOL)
            return error_at(err, option->pos, "%s must be true or false", name);
    }
    strategy->knockout_prefix = map_text(setting, "knockout_prefix");
    if (strategy->knockout_prefix && strpbrk(strategy->knockout_prefix, "\\^$.|?*+()["))
        return error_at(err, map_get(setting, "knockout_prefix")->pos,
                        "Puppet reads this knockout_prefix as a regular expression; use plain text, such as '--'");
    strategy->sort_merged_arrays = map_bool(setting, "sort_merged_arrays");
    strategy->merge_hash_arrays = map_bool(setting, "merge_hash_arrays");
    return 0;
}

static bool is_nothing(const struct value *value)
{
    return !value || value->type == VALUE_NULL || (value->type == VALUE_BOOL && !value->boolean);
}

int strategy_read(const struct value *setting, struct strategy *out, struct error *err)
{
    struct strategy strategy = { MERGE_DEFAULT };
    if (!is_nothing(setting)) {
        const char *name = setting->type == VALUE_MAP ? map_text(setting, "strategy") : value_text(setting);
        if (!name)
            return error_at(err, setting->pos, "a merge is a name, or a map with a name under 'strategy'");
        if (merge_parse(name, &strategy.kind, err) < 0)
            return error_locate(err, setting->pos);
        if (setting->type == VALUE_MAP && read_deep_options(setting, &strategy, err) < 0)
            return -1;
        strategy.pos = setting->pos;
    }
    if (strategy.kind == MERGE_DEFAULT)
        strategy.kind = MERGE_FIRST;
    *out = strategy;
    return 0;
}

static struct value *list_at(struct arena *arena, struct pos pos)
{
    struct value *list = value_list(arena);
    list->pos = pos;
    return list;
}

/* The items of first, then those of second, which may be NULL, each once. */
static struct value *united(struct arena *arena, const struct value *first, const struct value *second)
{
    AUTO_ARENA struct arena *scratch = arena_new();
    struct value *list = list_at(arena, first->pos), *seen = value_map(scratch);
    const struct value *lists[] = { first, second };
    for (size_t i = 0; i < COUNT(lists); i++)
        FOR_EACH_ITEM(item, lists[i])
            if (!map_find(seen, item)) {
                map_put(seen, item, item);
                list_add(list, item);
            }
    return list;
}

static struct value *flatten_into(struct value *list, const struct value *value)
{
    if (value->type != VALUE_LIST)
        list_add(list, value);
    else
        FOR_EACH_ITEM(item, value)
            flatten_into(list, item);
    return list;
}

static struct value *flattened(struct arena *arena, const struct value *value)
{
    return flatten_into(list_at(arena, value->pos), value);
}

/* The unique and hash merges take only Puppet's Data, whose maps have strings for keys. */
static int check_keys(const struct value *value, enum merge kind, struct error *err)
{
    for (size_t i = 0; !value->literal && i < value_count(value); i++) {
        const struct value *key = value_key_at(value, i);
        if (key && key->type != VALUE_STRING)
            return error_at(err, key->pos, "a %s merge takes only strings as keys; quote this one", names[kind]);
        if (check_keys(value_at(value, i), kind, err) < 0)
            return -1;
    }
    return 0;
}

static int check_operand(const struct value *value, enum merge kind, struct error *err)
{
    bool map = value->type == VALUE_MAP;
    if (kind == MERGE_HASH ? !map : map || value->type == VALUE_NULL)
        return error_at(err, value->pos, "%s cannot join a %s merge", value_type_name(value->type), names[kind]);
    return check_keys(value, kind, err);
}

/* The deep merge follows the deep_merge gem, oddities included, since data has come to rely on them. */
struct deep {
    struct arena *arena;
    const struct strategy *strategy;
    const struct value *unsortable; /* an item that sort_merged_arrays could not place */
};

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
static int compare(const struct value *a, const struct value *b, struct deep *deep)
{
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

static int compare_items(const void *a, const void *b, void *deep)
{
    return compare(*(const struct value *const *)a, *(const struct value *const *)b, deep);
}

static void sort_list(struct deep *deep, struct value *list)
{
    size_t count = value_count(list);
    const struct value **items = NEW_ARRAY(deep->arena, const struct value *, count);
    for (size_t i = 0; i < count; i++)
        items[i] = value_at(list, i);
    qsort_r(items, count, sizeof(*items), compare_items, deep);
    for (size_t i = 0; i < count; i++)
        list_replace(list, i, items[i]);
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

static const struct value *deep_merge(struct deep *deep, const struct value *high, const struct value *low,
                                      enum kinship kinship);

static struct value *merge_by_position(struct deep *deep, const struct value *high, const struct value *low,
                                       enum kinship kinship)
{
    struct value *list = list_at(deep->arena, high->pos);
    for (size_t i = 0; i < MAX(value_count(high), value_count(low)); i++)
        list_add(list, i < value_count(high) ? deep_merge(deep, value_at(high, i), value_at(low, i), kinship)
                                             : value_at(low, i));
    return list;
}

static const struct value *deep_merge_list(struct deep *deep, const struct value *high, const struct value *low,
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
                                     : united(deep->arena, kept, added);
    if (deep->strategy->sort_merged_arrays)
        sort_list(deep, list);
    return list;
}

static const struct value *deep_merge_map(struct deep *deep, const struct value *high, const struct value *low,
                                          enum kinship kinship)
{
    if (value_count(high) == 0)
        return low;
    /* Over anything but a map, the gem takes high for low at its first key, and goes on merging with the second. */
    bool replaces = low->type != VALUE_MAP;
    struct value *map = shallow_copy(deep->arena, replaces ? high : low);
    for (size_t i = replaces ? 1 : 0; i < value_count(high); i++) {
        const struct value *key = value_key_at(high, i), *item = value_at(high, i), *below = map_find(map, key);
        if (is_nothing(below))
            map_put(map, key, deep_merge(deep, item, item, COPY));
        else
            map_put(map, key, deep_merge(deep, item, below, replaces || kinship != UNRELATED ? SAME : UNRELATED));
    }
    return map;
}

static const struct value *deep_merge(struct deep *deep, const struct value *high, const struct value *low,
                                      enum kinship kinship)
{
    if (is_nothing(low))
        return low && high->type == VALUE_NULL ? low : high;
    if (high->type == VALUE_NULL)
        return low;
    if (high->type == VALUE_MAP)
        return deep_merge_map(deep, high, low, kinship);
    if (high->type == VALUE_LIST)
        return deep_merge_list(deep, high, low, kinship);
    if (!knocked_out(deep, high))
        return high;
    struct value *blank = value_string(deep->arena, "");
    blank->pos = high->pos;
    return blank;
}

static int merge_pair(struct arena *arena, const struct strategy *strategy, const struct value **high,
                      const struct value *low, struct error *err)
{
    if (strategy->kind == MERGE_DEEP) {
        struct deep deep = { arena, strategy };
        const struct value *merged = deep_merge(&deep, *high, low, UNRELATED);
        if (deep.unsortable)
            return error_at(err, deep.unsortable->pos, "sort_merged_arrays cannot order %s among the other items",
                            value_type_name(deep.unsortable->type));
        *high = merged;
        return 0;
    }
    if (check_operand(*high, strategy->kind, err) < 0 || check_operand(low, strategy->kind, err) < 0)
        return -1;
    if (strategy->kind == MERGE_UNIQUE) {
        *high = united(arena, *high, flattened(arena, low));
        return 0;
    }
    struct value *map = shallow_copy(arena, low);
    FOR_EACH_ENTRY(key, item, *high)
        map_put(map, key, item);
    *high = map;
    return 0;
}

int merge_fold(struct arena *arena, const struct strategy *strategy, size_t count, const struct value **result,
               const struct value *value, struct error *err)
{
    if (*result)
        return strategy->kind == MERGE_FIRST ? 0 : merge_pair(arena, strategy, result, value, err);
    if (strategy->kind != MERGE_UNIQUE)
        *result = value;
    else if (count > 1)
        *result = flattened(arena, value);
    else
        *result = value->type == VALUE_LIST ? united(arena, value, NULL) : value;
    return 0;
}

const struct value *merge_overlay(struct arena *arena, const struct value *low, const struct value *high)
{
    if (!value_is(low, VALUE_MAP) || !value_is(high, VALUE_MAP))
        return high ? high : low;
    if (value_count(high) == 0)
        return low;
    struct value *map = shallow_copy(arena, low);
    FOR_EACH_ENTRY(key, item, high)
        map_put(map, key, merge_overlay(arena, map_find(low, key), item));
    return map;
}
