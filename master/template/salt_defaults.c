/* salt_defaults.c - salt['defaults.*'], and the functions of slsutil that merge. */
#include "master/template/salt.h"
#include "master/template/salt_merge.h"

static bool is_set_or_omitted(const struct value *argument)
{
    return !argument || is_set(argument);
}

static HOST_FUNCTION(slsutil_merge)
{
    if (merge_by(arena, args[2], args[0], args[1], is_set(args[4]), out, err) < 0)
        return -1;
    /* Salt's "overwrite" also writes to the keys that the first map has. */
    bool writes = value_text(args[2]) && streq(value_text(args[2]), "overwrite") && !args[0]->frozen;
    FOR_EACH_ENTRY(key, item, writes ? args[1] : NULL)
        if (map_find(args[0], key))
            map_put(args[0], key, item);
    return 0;
}

static HOST_FUNCTION(slsutil_merge_all)
{
    if (args[0]->type != VALUE_LIST)
        return error_set(err, "slsutil.merge_all takes a list of maps, not %s", value_type_name(args[0]->type));
    *out = value_map(arena);
    FOR_EACH_ITEM(map, args[0])
        if (merge_by(arena, args[1], *out, map, is_set(args[3]), out, err) < 0)
            return -1;
    return 0;
}

static HOST_FUNCTION(slsutil_update)
{
    *out = args[0];
    if (is_set_or_omitted(args[2]) || args[0]->type != VALUE_MAP || args[1]->type != VALUE_MAP || args[0]->frozen)
        return merge_into(arena, args[0], args[1], is_set(args[3]), err);
    FOR_EACH_ENTRY(key, item, args[1])
        map_put(args[0], key, item);
    return 0;
}

static HOST_FUNCTION(defaults_merge)
{
    bool in_place = is_set_or_omitted(args[3]), none_is_empty = is_set_or_omitted(args[4]);
    const struct value *over = !given(args[1]) && none_is_empty ? value_map(arena) : args[1];
    *out = !given(args[0]) && none_is_empty && !in_place ? value_map(arena) : args[0];
    return in_place ? merge_into(arena, *out, over, is_set(args[2]), err)
                    : merge_copy(arena, *out, over, is_set(args[2]), out, err);
}

/* Lays each item of the first map over the defaults. */
static HOST_FUNCTION(defaults_update)
{
    bool merge_lists = is_set_or_omitted(args[2]), in_place = is_set_or_omitted(args[3]);
    if (args[0]->type != VALUE_MAP || args[0]->frozen)
        return error_set(err, "defaults.update takes a map of maps");
    *out = in_place ? args[0] : value_map(arena);
    FOR_EACH_ENTRY(key, item, args[0]) {
        struct value *completed;
        if (merge_copy(arena, args[1], item, merge_lists, &completed, err) < 0)
            return -1;
        map_put(*out, key, completed);
    }
    return 0;
}

static HOST_FUNCTION(defaults_deepcopy)
{
    return deep_copy(arena, args[0], out, err);
}

const struct template_function salt_defaults_functions[] = {
    { "slsutil.merge", PARAMETERS("obj_a", "obj_b", "strategy", "renderer", "merge_lists"), 2, slsutil_merge },
    { "slsutil.merge_all", PARAMETERS("lst", "strategy", "renderer", "merge_lists"), 1, slsutil_merge_all },
    { "slsutil.update", PARAMETERS("dest", "upd", "recursive_update", "merge_lists"), 2, slsutil_update },
    { "defaults.merge", PARAMETERS("dest", "src", "merge_lists", "in_place", "convert_none"), 2, defaults_merge },
    { "defaults.update", PARAMETERS("dest", "defaults", "merge_lists", "in_place"), 2, defaults_update },
    { "defaults.deepcopy", PARAMETERS("source"), 1, defaults_deepcopy },
    { 0 },
};
