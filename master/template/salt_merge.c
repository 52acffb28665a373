#include "master/template/salt_merge.h"

#include "common/yaml.h"

#include <assert.h>

enum { MAX_ITEMS = 2000000, MAX_NESTING = VALUE_MAX_DEPTH / 2 };

static int too_large(struct error *err)
{
    return error_set(err, "the value holds itself, nests more than %d deep or has more than %d items", MAX_NESTING,
                     MAX_ITEMS);
}

static int walk(const struct value *value, int depth, size_t *items, struct error *err)
{
    if (value->type == VALUE_OBJECT)
        return error_set(err, "expected data, but got a macro, a function or the like");
    if (depth > MAX_NESTING || ++*items > MAX_ITEMS)
        return too_large(err);
    for (size_t i = 0; i < value_count(value); i++)
        if (walk(value_at(value, i), depth + 1, items, err) < 0 ||
            (value->type == VALUE_MAP && walk(value_key_at(value, i), depth + 1, items, err) < 0))
            return -1;
    return 0;
}

int check_plain(const struct value *value, struct error *err)
{
    size_t items = 0;
    return walk(value, 0, &items, err);
}

/* Scalars never change, so they are shared. */
static struct value *copy_containers(struct arena *arena, const struct value *value)
{
    if (value->type != VALUE_MAP && value->type != VALUE_LIST)
        return (struct value *)value;
    struct value *copy = value->type == VALUE_MAP ? value_map(arena) : value_list(arena);
    copy->pos = value->pos;
    copy->tuple = value->tuple;
    copy->ordered = value->ordered;
    for (size_t i = 0; i < value_count(value); i++) {
        const struct value *item = copy_containers(arena, value_at(value, i));
        if (value->type == VALUE_MAP)
            map_put(copy, value_key_at(value, i), item);
        else
            list_add(copy, item);
    }
    return copy;
}

int deep_copy(struct arena *arena, const struct value *value, struct value **out, struct error *err)
{
    if (check_plain(value, err) < 0)
        return -1;
    *out = copy_containers(arena, value);
    return 0;
}

int add_missing(struct value *to, const struct value *from, struct error *err)
{
    if (check_plain(to, err) < 0 || check_plain(from, err) < 0)
        return -1;
    AUTO_ARENA struct arena *scratch = arena_new();
    struct value *known = value_map(scratch);
    size_t containers = 0; /* a map has no index for these, and searches for them */
    FOR_EACH_ITEM(item, to)
        containers += value_is_container(item);
    if (containers * (value_count(to) + value_count(from)) > (size_t)MAX_ITEMS * 5)
        return error_set(err, "the lists are too long to merge");
    FOR_EACH_ITEM(item, to)
        map_put(known, item, item);
    for (size_t i = 0, offered = value_count(from); i < offered; i++)
        if (!map_find(known, value_at(from, i)))
            list_add(to, value_at(from, i));
    return 0;
}

static int merge(struct arena *arena, struct value *to, const struct value *from, bool merge_lists, int depth,
                 size_t *items, struct error *err)
{
    if (to->frozen)
        return error_set(err, "this map cannot be changed");
    FOR_EACH_ENTRY(key, item, from) {
        if (depth > MAX_NESTING || ++*items > MAX_ITEMS)
            return too_large(err);
        struct value *present = map_find(to, key), *replacement = item;
        if (value_is(present, VALUE_MAP) && item->type == VALUE_MAP) {
            if (merge(arena, present, item, merge_lists, depth + 1, items, err) < 0)
                return -1;
            continue;
        }
        if (merge_lists && value_is(present, VALUE_LIST) && item->type == VALUE_LIST &&
            (deep_copy(arena, present, &replacement, err) < 0 || add_missing(replacement, item, err) < 0))
            return -1;
        map_put(to, key, replacement);
    }
    return 0;
}

int merge_into(struct arena *arena, struct value *to, const struct value *from, bool merge_lists, struct error *err)
{
    if (to->type != VALUE_MAP || from->type != VALUE_MAP)
        return error_set(err, "only maps can be merged, not %s and %s", value_type_name(to->type),
                         value_type_name(from->type));
    size_t items = 0;
    return merge(arena, to, from, merge_lists, 0, &items, err);
}

int merge_copy(struct arena *arena, const struct value *base, const struct value *over, bool merge_lists,
               struct value **out, struct error *err)
{
    return deep_copy(arena, base, out, err) < 0 ? -1 : merge_into(arena, *out, over, merge_lists, err);
}

int merge_by(struct arena *arena, const struct value *strategy, const struct value *base, const struct value *over,
             bool merge_lists, struct value **out, struct error *err)
{
    const char *name = !strategy || strategy->type == VALUE_NULL ? "smart"
                       : value_text(strategy)                    ? value_text(strategy)
                                                                 : "";
    if (streq(name, "smart") || streq(name, "recurse") || streq(name, "none"))
        return merge_copy(arena, base, over, merge_lists, out, err);
    bool pairs = streq(name, "list");
    if (!pairs && !streq(name, "overwrite") && !streq(name, "aggregate"))
        return error_set(err, "the merge strategy must be smart, recurse, overwrite, aggregate, list or none");
    /* Merging in nothing checks both types, and copies. */
    if (merge_copy(arena, base, over->type == VALUE_MAP ? value_map(arena) : over, false, out, err) < 0)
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

/* A step that misses as text is tried as the number or boolean that it spells. */
static struct value *step_into_map(struct arena *arena, const struct value *map, const struct value *step)
{
    struct value *found = map_find(map, step), *key;
    struct error not_yaml;
    if (found || step->string.length > 20 || !strchr("0123456789-TtFf", *step->string.data) ||
        yaml_read(arena, step->string, NULL, YAML_SALT, &key, &not_yaml) < 0)
        return found;
    key->secret = step->secret;
    return key->type == VALUE_STRING || value_is_container(key) ? NULL : map_find(map, key);
}

/* The key of a member that is a map comes before an index. */
static struct value *step_into_list(const struct value *list, const struct value *step)
{
    char *end;
    struct value index = { .type = VALUE_INT, .integer = strtoll(step->string.data, &end, 10), .secret = step->secret };
    bool numeric = step->string.length && !*end;
    FOR_EACH_ITEM(member, list) {
        struct value *found = numeric ? map_find(member, &index) : map_find(member, step);
        if (found)
            return found;
    }
    size_t from_end = index.integer < 0 ? value_count(list) : 0;
    return numeric ? value_at(list, (size_t)index.integer + from_end) : NULL;
}

struct value *traverse(struct arena *arena, struct value *root, const struct value *path, const char *delimiter)
{
    assert(path->type == VALUE_STRING); /* or all of root would be the answer */
    for (const char *rest = value_text(path); root && rest;) {
        const char *end = *delimiter ? strstr(rest, delimiter) : NULL;
        struct value *step = value_bytes(arena, (struct bytes){ rest, end ? (size_t)(end - rest) : strlen(rest) });
        step->secret = path->secret; /* what is read is recorded by its key, and --explain shows it */
        root = root->type == VALUE_LIST ? step_into_list(root, step) : step_into_map(arena, root, step);
        rest = end ? end + strlen(delimiter) : NULL;
    }
    return root;
}
