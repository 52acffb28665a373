/* salt_data.c - the salt[...] functions that read facts and data. */
#include "common/lists.h"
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

static int check_environment(const struct value *name, struct error *err)
{
    if (given(name) && !(value_text(name) && streq(value_text(name), "base")))
        return error_set(err, "a site has one Salt environment, 'base'");
    return 0;
}

static HOST_FUNCTION(pillar_get)
{
    enum { KEY, DEFAULT, MERGE, MERGE_NESTED_LISTS, DELIMITER, PILLARENV, SALTENV };
    struct value *found, *fallback = args[DEFAULT];
    if (check_environment(args[PILLARENV], err) < 0 || check_environment(args[SALTENV], err) < 0 ||
        find(arena, salt_pillar(self), args[KEY], args[DELIMITER], &found, err) < 0)
        return -1;
    *out = or_default(arena, found, fallback);
    if (!is_set(args[MERGE]) || !value_is_container(fallback) || (found && found->type != fallback->type))
        return 0;
    if (deep_copy(arena, fallback, out, err) < 0)
        return -1;
    if (!found)
        return 0;
    return found->type == VALUE_MAP ? merge_into(arena, *out, found, is_set(args[MERGE_NESTED_LISTS]), err)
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

static HOST_FUNCTION(grains_ls)
{
    *out = keys_of(arena, salt_grains(self));
    list_sort_texts(*out);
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
    for (size_t i = 0; selector && i < as_list_count(selector) && !given(*out); i++) {
        AUTO_BUF struct buf text = { 0 };
        if (template_print(as_list_at(selector, i), &text, err) < 0)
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

/* Without a base, merge changes the table's item. */
static int filter_by(struct arena *arena, struct value *root, struct value **args, struct value **out,
                     struct error *err)
{
    enum { TABLE, SELECTOR, MERGE, DEFAULT, BASE };
    struct value *table = args[TABLE], *over = args[MERGE], *selector, *chosen;
    if (table->type != VALUE_MAP)
        return error_set(err, "filter_by takes a map, not %s", value_type_name(table->type));
    const struct value *key = args[SELECTOR] ? args[SELECTOR] : value_string(arena, "os_family");
    if (find(arena, root, key, NULL, &selector, err) < 0 || choose(table, selector, &chosen, err) < 0)
        return -1;
    if (!given(chosen))
        chosen = args[DEFAULT] ? map_find(table, args[DEFAULT]) : map_get(table, "default");

    struct value *base = is_set(args[BASE]) ? map_find(table, args[BASE]) : NULL;
    if (base && !given(chosen))
        chosen = base;
    else if (value_is(base, VALUE_MAP) && merge_copy(arena, base, chosen, false, &chosen, err) < 0)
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

/* Options come first, then grains, then pillar. */
static HOST_FUNCTION(config_get)
{
    enum { KEY, DEFAULT, DELIMITER, MERGE, OMIT_OPTS, OMIT_PILLAR, OMIT_MASTER, OMIT_GRAINS };
    struct value *roots[] = { salt_opts(self), salt_grains(self), salt_pillar(self) };
    const struct value *omitted[] = { args[OMIT_OPTS], args[OMIT_GRAINS], args[OMIT_PILLAR] }, *strategy = args[MERGE];
    struct value *best = NULL;
    for (size_t i = 0; i < COUNT(roots) && (!best || (given(strategy) && best->type == VALUE_MAP)); i++) {
        struct value *found = NULL;
        if (!is_set(omitted[i]) && find(arena, roots[i], args[KEY], args[DELIMITER], &found, err) < 0)
            return -1;
        if (!best)
            best = found;
        else if (value_is(found, VALUE_MAP) && merge_by(arena, strategy, found, best, false, &best, err) < 0)
            return -1;
    }
    *out = or_default(arena, best, args[DEFAULT]);
    return 0;
}

static HOST_FUNCTION(config_option)
{
    enum { KEY, DEFAULT, OMIT_OPTS, OMIT_GRAINS, OMIT_PILLAR, OMIT_MASTER, OMIT_ALL };
    struct value *roots[] = { salt_opts(self), salt_grains(self), salt_pillar(self) }, *found = NULL;
    const struct value *omitted[] = { args[OMIT_OPTS], args[OMIT_GRAINS], args[OMIT_PILLAR] };
    for (size_t i = 0; i < COUNT(roots) && !found; i++)
        found = is_set(omitted[i]) || is_set(args[OMIT_ALL]) ? NULL : map_find(roots[i], args[KEY]);
    *out = or_default(arena, found, given(args[DEFAULT]) ? args[DEFAULT] : NULL);
    return 0;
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
    { 0 },
};
