/* salt_data.c - the salt[...] functions that read and merge facts and data. */
#include "master/template/salt.h"
#include "master/template/salt_merge.h"

#include <fnmatch.h>

struct value *salt_grains(struct salt_host *host)
{
    return host->own_grains ? host->own_grains : (host->own_grains = host->grains(host));
}

struct value *salt_pillar(struct salt_host *host)
{
    return host->own_pillar ? host->own_pillar : (host->own_pillar = host->pillar(host));
}

/* *out is NULL if root has nothing at key. A list is the steps, and any other key that is not text is one. */
static int find(struct arena *arena, struct value *root, const struct value *key, const struct value *delimiter,
                struct value **out, struct error *err)
{
    if (given(delimiter) && expect_text(delimiter, "delimiter", err) < 0)
        return -1;
    if (key->type == VALUE_MAP)
        return expect_text(key, "key", err);
    if (key->type == VALUE_LIST) {
        *out = root;
        FOR_EACH_ITEM(step, key) {
            AUTO_BUF struct buf text = { 0 };
            if (template_print(step, &text, err) < 0)
                return -1;
            struct value *spelled = value_bytes(arena, buf_bytes(&text));
            spelled->secret = value_has_secret(step);
            *out = traverse(arena, *out, spelled, "");
        }
        return 0;
    }
    *out = value_text(key) ? traverse(arena, root, key, given(delimiter) ? value_text(delimiter) : ":")
                           : map_find(root, key);
    return 0;
}

static struct value *or_default(struct arena *arena, struct value *found, struct value *fallback)
{
    return found ? found : fallback ? fallback : value_string(arena, "");
}

static int merged(struct arena *arena, const struct value *base, const struct value *over, bool merge_lists,
                  struct value **out, struct error *err)
{
    return deep_copy(arena, base, out, err) < 0 ? -1 : merge_into(arena, *out, over, merge_lists, err);
}

static int check_environment(const struct value *name, struct error *err)
{
    if (given(name) && !(value_text(name) && streq(value_text(name), "base")))
        return error_set(err, "a site has one Salt environment, 'base'");
    return 0;
}

static HOST_FUNCTION(pillar_get)
{
    struct value *found, *fallback = args[1];
    if (check_environment(args[5], err) < 0 || check_environment(args[6], err) < 0 ||
        find(arena, salt_pillar(self), args[0], args[4], &found, err) < 0)
        return -1;
    *out = or_default(arena, found, fallback);
    if (!is_set(args[2]) || !value_is_container(fallback) || (found && found->type != fallback->type))
        return 0;
    if (deep_copy(arena, fallback, out, err) < 0)
        return -1;
    if (!found)
        return 0;
    return found->type == VALUE_MAP ? merge_into(arena, *out, found, is_set(args[3]), err)
                                    : add_missing(*out, found, err);
}

static HOST_FUNCTION(grains_get)
{
    if (find(arena, salt_grains(self), args[0], args[2], out, err) < 0)
        return -1;
    *out = or_default(arena, *out, args[1]);
    return 0;
}

static int pick_items(struct arena *arena, struct value *root, struct value **args, struct value **out,
                      struct error *err)
{
    *out = value_map(arena);
    FOR_EACH_ITEM(key, args[0]) {
        struct value *found;
        if (find(arena, root, key, map_get(args[1], "delimiter"), &found, err) < 0)
            return -1;
        map_put(*out, key, or_default(arena, found, map_get(args[1], "default")));
    }
    return 0;
}

static HOST_FUNCTION(pillar_item)
{
    return pick_items(arena, salt_pillar(self), args, out, err);
}

static HOST_FUNCTION(grains_item)
{
    return pick_items(arena, salt_grains(self), args, out, err);
}

static HOST_FUNCTION(pillar_items)
{
    *out = salt_pillar(self);
    return value_count(args[0]) ? pick_items(arena, *out, args, out, err) : 0;
}

static HOST_FUNCTION(pillar_raw)
{
    struct value *found = is_set(args[0]) ? map_find(salt_pillar(self), args[0]) : salt_pillar(self);
    *out = found ? found : value_map(arena);
    return 0;
}

static HOST_FUNCTION(grains_items)
{
    if (is_set(args[0]))
        return error_set(err, "grains.items cannot sanitize; pick the grains that you need");
    *out = salt_grains(self);
    return 0;
}

static struct value *keys_of(struct arena *arena, const struct value *map)
{
    struct value *keys = value_list(arena);
    FOR_EACH_ENTRY(key, item, map)
        list_add(keys, key);
    return keys;
}

static HOST_FUNCTION(pillar_keys)
{
    if (find(arena, salt_pillar(self), args[0], args[1], out, err) < 0)
        return -1;
    if (!value_is(*out, VALUE_MAP))
        return error_set(err, "pillar.keys: there is no map at that key");
    *out = keys_of(arena, *out);
    return 0;
}

static int compare_keys(const void *a, const void *b)
{
    const char *first = value_text(*(struct value *const *)a), *second = value_text(*(struct value *const *)b);
    return strcmp(first ? first : "", second ? second : "");
}

static HOST_FUNCTION(grains_ls)
{
    const struct value *grains = salt_grains(self);
    size_t count = value_count(grains);
    struct value **keys = NEW_ARRAY(arena, struct value *, count);
    for (size_t i = 0; i < count; i++)
        keys[i] = value_key_at(grains, i);
    qsort(keys, count, sizeof(*keys), compare_keys);
    *out = value_list(arena);
    for (size_t i = 0; i < count; i++)
        list_add(*out, keys[i]);
    return 0;
}

static HOST_FUNCTION(grains_has_value)
{
    if (find(arena, salt_grains(self), args[0], NULL, out, err) < 0)
        return -1;
    *out = value_bool(arena, *out != NULL);
    return 0;
}

static HOST_FUNCTION(grains_equals)
{
    AUTO_BUF struct buf have = { 0 };
    AUTO_BUF struct buf want = { 0 };
    if (find(arena, salt_grains(self), args[0], NULL, out, err) < 0 ||
        template_print(or_default(arena, *out, NULL), &have, err) < 0 || template_print(args[1], &want, err) < 0)
        return -1;
    *out = value_bool(arena, bytes_equal(buf_bytes(&have), buf_bytes(&want)));
    return 0;
}

/* The item under the first key that, as a glob, matches selector; of a list of selectors, the first that has one. */
static int choose(const struct value *table, const struct value *selector, struct value **out, struct error *err)
{
    *out = NULL;
    bool several = value_is(selector, VALUE_LIST);
    for (size_t i = 0; selector && i < (several ? value_count(selector) : 1) && !given(*out); i++) {
        AUTO_BUF struct buf text = { 0 };
        if (template_print(several ? value_at(selector, i) : selector, &text, err) < 0)
            return -1;
        *out = NULL;
        for (size_t row = 0; row < value_count(table) && !*out; row++) {
            AUTO_BUF struct buf glob = { 0 };
            if (template_print(value_key_at(table, row), &glob, err) < 0)
                return -1;
            if (fnmatch(buf_text(&glob), buf_text(&text), FNM_NOESCAPE) == 0)
                *out = value_at(table, row);
        }
    }
    return 0;
}

/* args are the table, the selector's key, merge, default and base. Without a base, merge changes the table's item. */
static int filter_by(struct arena *arena, struct value *root, struct value **args, struct value **out,
                     struct error *err)
{
    struct value *table = args[0], *over = args[2], *selector, *chosen;
    if (table->type != VALUE_MAP)
        return error_set(err, "filter_by takes a map, not %s", value_type_name(table->type));
    if (find(arena, root, args[1] ? args[1] : value_string(arena, "os_family"), NULL, &selector, err) < 0 ||
        choose(table, selector, &chosen, err) < 0)
        return -1;
    if (!given(chosen))
        chosen = args[3] ? map_find(table, args[3]) : map_get(table, "default");

    struct value *base = is_set(args[4]) ? map_find(table, args[4]) : NULL;
    if (base && !given(chosen))
        chosen = base;
    else if (value_is(base, VALUE_MAP) && merged(arena, base, chosen, false, &chosen, err) < 0)
        return -1;

    if (is_set(over) && over->type != VALUE_MAP)
        return error_set(err, "the merge argument of filter_by must be a map, not %s", value_type_name(over->type));
    if (is_set(over) && !given(chosen))
        chosen = over;
    else if (is_set(over) &&
             (deep_copy(arena, over, &over, err) < 0 || merge_into(arena, chosen, over, false, err) < 0))
        return -1;
    *out = chosen ? chosen : value_null(arena);
    return 0;
}

static HOST_FUNCTION(grains_filter_by)
{
    return filter_by(arena, salt_grains(self), args, out, err);
}

static HOST_FUNCTION(pillar_filter_by)
{
    return filter_by(arena, salt_pillar(self), args, out, err);
}

/* "overwrite" and "aggregate" replace the top-level items of base, and "list" pairs them. Neither map is changed. */
static int merge_by(struct arena *arena, const struct value *strategy, const struct value *base,
                    const struct value *over, bool merge_lists, struct value **out, struct error *err)
{
    const char *name = !given(strategy) ? "smart" : value_text(strategy) ? value_text(strategy) : "";
    if (streq(name, "smart") || streq(name, "recurse") || streq(name, "none"))
        return merged(arena, base, over, merge_lists, out, err);
    bool pairs = streq(name, "list");
    if (!pairs && !streq(name, "overwrite") && !streq(name, "aggregate"))
        return error_set(err, "the merge strategy must be smart, recurse, overwrite, aggregate, list or none");
    /* Merging in nothing checks both types, and copies. */
    if (merged(arena, base, over->type == VALUE_MAP ? value_map(arena) : over, false, out, err) < 0)
        return -1;
    FOR_EACH_ENTRY(key, item, over) {
        if (!pairs) {
            map_put(*out, key, item);
        } else if (map_find(base, key)) {
            struct value *pair = value_list(arena);
            list_add(pair, map_find(base, key));
            list_add(pair, item);
            map_put(*out, key, pair);
        }
    }
    return 0;
}

/* Options come first, then grains, then pillar. */
static HOST_FUNCTION(config_get)
{
    struct value *roots[] = { salt_opts(self), salt_grains(self), salt_pillar(self) };
    const struct value *omitted[] = { args[4], args[7], args[5] }, *strategy = args[3];
    struct value *best = NULL;
    for (size_t i = 0; i < COUNT(roots) && (!best || (given(strategy) && best->type == VALUE_MAP)); i++) {
        struct value *found = NULL;
        if (!is_set(omitted[i]) && find(arena, roots[i], args[0], args[2], &found, err) < 0)
            return -1;
        if (!best)
            best = found;
        else if (value_is(found, VALUE_MAP) && merge_by(arena, strategy, found, best, false, &best, err) < 0)
            return -1;
    }
    *out = or_default(arena, best, args[1]);
    return 0;
}

static HOST_FUNCTION(config_option)
{
    struct value *roots[] = { salt_opts(self), salt_grains(self), salt_pillar(self) }, *found = NULL;
    for (size_t i = 0; i < COUNT(roots) && !found; i++)
        found = is_set(args[2 + i]) || is_set(args[6]) ? NULL : map_find(roots[i], args[0]);
    *out = or_default(arena, found, given(args[1]) ? args[1] : NULL);
    return 0;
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
    if (!args[2] || is_set(args[2]) || args[0]->type != VALUE_MAP || args[1]->type != VALUE_MAP || args[0]->frozen)
        return merge_into(arena, args[0], args[1], is_set(args[3]), err);
    FOR_EACH_ENTRY(key, item, args[1])
        map_put(args[0], key, item);
    return 0;
}

static HOST_FUNCTION(defaults_merge)
{
    bool in_place = !args[3] || is_set(args[3]), none_is_empty = !args[4] || is_set(args[4]);
    const struct value *over = !given(args[1]) && none_is_empty ? value_map(arena) : args[1];
    *out = !given(args[0]) && none_is_empty && !in_place ? value_map(arena) : args[0];
    return in_place ? merge_into(arena, *out, over, is_set(args[2]), err)
                    : merged(arena, *out, over, is_set(args[2]), out, err);
}

/* Lays each item of the first map over the defaults. */
static HOST_FUNCTION(defaults_update)
{
    bool merge_lists = !args[2] || is_set(args[2]), in_place = !args[3] || is_set(args[3]);
    if (args[0]->type != VALUE_MAP || args[0]->frozen)
        return error_set(err, "defaults.update takes a map of maps");
    *out = in_place ? args[0] : value_map(arena);
    FOR_EACH_ENTRY(key, item, args[0]) {
        struct value *completed;
        if (merged(arena, args[1], item, merge_lists, &completed, err) < 0)
            return -1;
        map_put(*out, key, completed);
    }
    return 0;
}

static HOST_FUNCTION(defaults_deepcopy)
{
    return deep_copy(arena, args[0], out, err);
}

static const char *const pillar_get_parameters[] = { "key",       "default",   "merge",   "merge_nested_lists",
                                                     "delimiter", "pillarenv", "saltenv", NULL };

const struct template_function salt_data_functions[] = {
    { "pillar.get", pillar_get_parameters, 1, pillar_get },
    { "pillar.fetch", pillar_get_parameters, 1, pillar_get },
    { "pillar.item", PARAMETERS("*", "**"), 0, pillar_item },
    { "pillar.items", PARAMETERS("*", "**"), 0, pillar_items },
    { "pillar.raw", PARAMETERS("key"), 0, pillar_raw },
    { "pillar.keys", PARAMETERS("key", "delimiter"), 1, pillar_keys },
    { "pillar.filter_by", PARAMETERS("lookup_dict", "pillar", "merge", "default", "base"), 2, pillar_filter_by },
    { "grains.get", PARAMETERS("key", "default", "delimiter", "ordered"), 1, grains_get },
    { "grains.fetch", PARAMETERS("key", "default", "delimiter", "ordered"), 1, grains_get },
    { "grains.item", PARAMETERS("*", "**"), 0, grains_item },
    { "grains.items", PARAMETERS("sanitize"), 0, grains_items },
    { "grains.ls", PARAMETERS(NULL), 0, grains_ls },
    { "grains.has_value", PARAMETERS("key"), 1, grains_has_value },
    { "grains.equals", PARAMETERS("key", "value"), 2, grains_equals },
    { "grains.filter_by", PARAMETERS("lookup_dict", "grain", "merge", "default", "base"), 1, grains_filter_by },
    { "config.get",
      PARAMETERS("key", "default", "delimiter", "merge", "omit_opts", "omit_pillar", "omit_master", "omit_grains"), 1,
      config_get },
    { "config.option",
      PARAMETERS("value", "default", "omit_opts", "omit_grains", "omit_pillar", "omit_master", "omit_all"), 1,
      config_option },
    { "slsutil.merge", PARAMETERS("obj_a", "obj_b", "strategy", "renderer", "merge_lists"), 2, slsutil_merge },
    { "slsutil.merge_all", PARAMETERS("lst", "strategy", "renderer", "merge_lists"), 1, slsutil_merge_all },
    { "slsutil.update", PARAMETERS("dest", "upd", "recursive_update", "merge_lists"), 2, slsutil_update },
    { "defaults.merge", PARAMETERS("dest", "src", "merge_lists", "in_place", "convert_none"), 2, defaults_merge },
    { "defaults.update", PARAMETERS("dest", "defaults", "merge_lists", "in_place"), 2, defaults_update },
    { "defaults.deepcopy", PARAMETERS("source"), 1, defaults_deepcopy },
    { 0 },
};
