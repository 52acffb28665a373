/* builtin_map.c - Salt's filters that compare maps, or follow a path such as "a:b:0" into them. */
#include "master/template/builtin.h"

#include "common/yaml.h"

/* A step that is not there as text is tried as what YAML reads it as, so that "80" finds the key 80. */
static struct value *step_into_map(struct render *r, const struct value *map, const struct value *step)
{
    struct value *found = map_find(map, step), *typed;
    struct error ignored;
    if (found || step->type != VALUE_STRING || step->string.length == 0 ||
        !strchr("0123456789+-.~tTfFyYnNoO", *step->string.data))
        return found;
    r->steps += 100 + 8 * step->string.length;
    if (r->steps > r->limits.steps || yaml_read(r->arena, step->string, "", YAML_SALT, &typed, &ignored) < 0)
        return NULL;
    return typed->type == VALUE_STRING || value_is_container(typed) ? NULL : map_find(map, typed);
}

/* A member that is a map with that key comes before an index. */
static struct value *step_into_list(struct render *r, const struct value *list, const struct value *step)
{
    int64_t index = is_integer(step) ? integer_of(step) : 0, count = (int64_t)value_count(list);
    bool numeric = is_integer(step) || (step->type == VALUE_STRING && text_to_integer(r, step->string, 10, &index) > 0);
    step = numeric ? make_int(r, index) : step;
    r->steps += (size_t)count;
    FOR_EACH_ITEM(member, list)
        if (map_find(member, step))
            return map_find(member, step);
    return numeric ? value_at(list, (size_t)(index < 0 ? index + count : index)) : NULL;
}

static struct value *steps_of(struct render *r, struct value *path, const struct value *delimiter)
{
    if (path->type == VALUE_STRING)
        return split_text(r, path->string, text_or(delimiter, ":"), -1);
    struct value *steps = path->type == VALUE_LIST ? path : make_list(r);
    return steps == path || append(r, steps, path) ? steps : NULL;
}

BUILTIN(filter_traverse)
{
    const struct value *steps = steps_of(r, args[1], args[3]);
    struct value *at = args[0];
    for (size_t i = 0; at && i < value_count(steps); i++) {
        const struct value *step = value_at(steps, i);
        if (!check_key(r, step))
            return NULL;
        at = at->type == VALUE_MAP    ? step_into_map(r, at, step)
             : at->type == VALUE_LIST ? step_into_list(r, at, step)
                                      : NULL;
    }
    return !steps || !spend(r, 1) ? NULL : at ? at : args[2] ? args[2] : make_none(r);
}

/* What is under key; an empty list or map is put there if there is nothing. */
static struct value *ensure(struct render *r, struct value *map, const struct value *key, enum value_type type,
                            bool replace)
{
    struct value *item = map_find(map, key);
    if (!item || item->type == VALUE_NULL || (replace && item->type != type))
        return store(r, map, key, item = type == VALUE_MAP ? make_map(r) : make_list(r)) ? item : NULL;
    if (item->type != type || item->tuple)
        return fail(r, "%s holds %s, not %s", quoted(r, key), kind_of(item), value_type_name(type));
    return check_writable(r, item) ? item : NULL;
}

enum { SET, UPDATE, APPEND, EXTEND };

/* Changes the map in place, and gives it. */
BUILTIN(filter_change_path)
{
    r->secret = args[1]->secret; /* the new keys are made from the path alone */
    const struct value *steps = split_text(r, args[1]->string, text_or(args[3], ":"), -1);
    struct value *at = steps ? args[0] : NULL;
    for (size_t i = 0; at && i + 1 < value_count(steps); i++)
        at = ensure(r, at, value_at(steps, i), VALUE_MAP, true);
    const struct value *key = value_at(steps, value_count(steps) - 1);
    if (!at || (variant != SET && !(at = ensure(r, at, key, variant == UPDATE ? VALUE_MAP : VALUE_LIST, false))))
        return NULL;
    bool changed = variant == SET      ? store(r, at, key, args[2])
                   : variant == UPDATE ? update_map(r, at, args[2])
                   : variant == APPEND ? append(r, at, args[2])
                                       : append_all(r, at, items_of(r, args[2]));
    return changed ? args[0] : NULL;
}

static bool add_difference(struct render *r, struct value *changes, const struct value *key, struct value *old,
                           struct value *new)
{
    int same = old && new ? equal(r, old, new) : 0;
    if (same != 0)
        return same > 0;
    struct value *change = make_map(r);
    map_set(change, "old", old ? old : value_string(r->arena, ""));
    map_set(change, "new", new ? new : value_string(r->arena, ""));
    return store(r, changes, key, change);
}

BUILTIN(filter_compare_dicts)
{
    struct value *changes = make_map(r);
    for (size_t side = 0; side < 2; side++)
        FOR_EACH_ENTRY(key, item, args[side])
            if (!add_difference(r, changes, key, map_find(args[0], key), map_find(args[1], key)))
                return NULL;
    return changes;
}

/* Maps keep their order anyway, so ordered_dict has nothing to change. */
#define PATH_PARAMETERS "msv|sb", { "in_dict", "keys", "value", "delimiter", "ordered_dict" }, READS_SURFACE

const struct builtin map_filters[] = {
    { "traverse", filter_traverse, "vv|us", { "data", "key", "default", "delimiter" }, READS_SURFACE },
    { "set_dict_key_value", filter_change_path, PATH_PARAMETERS, SET },
    { "update_dict_key_value", filter_change_path, PATH_PARAMETERS, UPDATE },
    { "append_dict_key_value", filter_change_path, PATH_PARAMETERS, APPEND },
    { "extend_dict_key_value", filter_change_path, PATH_PARAMETERS, EXTEND },
    { "compare_dicts", filter_compare_dicts, "mm", { "old", "new" }, READS_SURFACE },
    { 0 },
};
