#include "master/data/merge.h"

#include "master/data/config.h"
#include "master/data/merge_deep.h"
#include "master/data/ruby.h"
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

int strategy_read(const struct value *setting, struct strategy *out, struct error *err)
{
    struct strategy strategy = { MERGE_DEFAULT };
    if (ruby_truth(setting)) {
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
    struct value *list = value_list(arena);
    list->pos = value->pos;
    return flatten_into(list, value);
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

static int merge_pair(struct arena *arena, const struct strategy *strategy, const struct value **high,
                      const struct value *low, struct error *err)
{
    if (strategy->kind == MERGE_DEEP)
        return merge_deep(arena, strategy, high, low, err);
    if (check_operand(*high, strategy->kind, err) < 0 || check_operand(low, strategy->kind, err) < 0)
        return -1;
    if (strategy->kind == MERGE_UNIQUE) {
        *high = ruby_union(arena, *high, flattened(arena, low));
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
        *result = value->type == VALUE_LIST ? ruby_union(arena, value, NULL) : value;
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
