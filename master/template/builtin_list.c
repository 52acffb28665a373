/* builtin_list.c - Jinja's filters that pick from, reorder and walk sequences. */
#include "master/template/builtin.h"

static bool all_digits(struct bytes text)
{
    return text.length && strspn(text.data, "0123456789") == text.length;
}

/* "a.0.b". fallback, if there is one, stands in for any step that is undefined. */
static struct value *attribute_path(struct render *r, struct value *item, const struct value *path,
                                    struct value *fallback)
{
    if (!path)
        return item;
    observe(r, path);
    bool dotted = path->type == VALUE_STRING && strchr(path->string.data, '.');
    const struct value *steps = dotted ? split_text(r, path->string, bytes_of("."), -1) : NULL;
    if (dotted && !steps)
        return NULL;
    for (size_t i = 0; item && i < (dotted ? value_count(steps) : 1); i++) {
        const struct value *step = dotted ? value_at(steps, i) : path;
        if (step->type == VALUE_STRING && all_digits(step->string))
            step = make_int(r, strtoll(step->string.data, NULL, 10));
        item = get_item(r, item, step);
        item = fallback && is_undefined(item) ? fallback : item;
    }
    return item;
}

BUILTIN(filter_default)
{
    bool missing = is_undefined(args[0]) || (flag_or(args[2], false) && !template_truth(args[0]));
    return !missing ? args[0] : args[1] ? args[1] : make_string(r, bytes_of(""));
}

BUILTIN(filter_length)
{
    int64_t length = length_of(r, args[0]);
    return length < 0 ? NULL : make_int(r, length);
}

BUILTIN(filter_list)
{
    return make_copy(r, args[0]);
}

enum { FIRST, LAST };

BUILTIN(filter_end)
{
    struct series *series = object_of(args[0], &series_type);
    struct value *item;
    if (series && series->kind == SERIES_GENERATOR && variant == FIRST) {
        item = value_at(series->items, series->used++);
    } else {
        const struct value *items = items_of(r, args[0]);
        if (!items)
            return NULL;
        item = value_at(items, variant == FIRST ? 0 : value_count(items) - 1);
    }
    return item ? item : make_undefined_because(r, "an empty sequence has no first or last item");
}

BUILTIN(filter_reverse)
{
    struct value *none = make_none(r), *backwards[] = { none, none, make_int(r, -1) };
    if (args[0]->type == VALUE_STRING)
        return get_slice(r, args[0], backwards);
    struct value *list = get_slice(r, make_copy(r, items_of(r, args[0])), backwards);
    const struct series *series = object_of(args[0], &series_type);
    return series && series->kind == SERIES_GENERATOR ? list : make_series(r, SERIES_GENERATOR, list, NULL);
}

BUILTIN(filter_join)
{
    AUTO_BUF struct buf out = { 0 };
    for (size_t i = 0; i < value_count(args[0]); i++) {
        const struct value *item = attribute_path(r, value_at(args[0], i), args[2], NULL);
        put(&out, text_or(i ? args[1] : NULL, ""));
        if (!item || !print_text(r, item, &out))
            return NULL;
    }
    return make_string(r, buf_bytes(&out));
}

BUILTIN(filter_sum)
{
    struct value *sum = args[2] ? args[2] : make_int(r, 0);
    if (sum->type == VALUE_STRING)
        return fail(r, "sum cannot add strings; use |join");
    for (size_t i = 0; sum && i < value_count(args[0]); i++)
        sum = arithmetic(r, OP_ADD, sum, attribute_path(r, value_at(args[0], i), args[1], NULL));
    return sum;
}

static struct value *keys_by(struct render *r, const struct value *items, const struct value *path,
                             struct value *fallback, bool exact)
{
    struct value *keys = make_list(r);
    FOR_EACH_ITEM(item, items) {
        struct value *key = attribute_path(r, item, path, fallback);
        if (!append(r, keys, exact ? key : lower_case(r, key)))
            return NULL;
    }
    return keys;
}

/* Each key is a list, with an entry for each of "a,b". So equal items need no order. */
BUILTIN(filter_sort)
{
    struct value *paths =
        value_is(args[3], VALUE_STRING) ? split_text(r, args[3]->string, bytes_of(","), -1) : make_list(r);
    struct value *keys = make_list(r);
    if (!paths)
        return NULL;
    FOR_EACH_ITEM(item, args[0]) {
        struct value *key = make_list(r);
        for (size_t i = 0; i < MAX(value_count(paths), 1); i++) {
            struct value *part = attribute_path(r, item, value_count(paths) ? value_at(paths, i) : args[3], NULL);
            if (!append(r, key, flag_or(args[2], false) ? part : lower_case(r, part)))
                return NULL;
        }
        list_add(keys, key);
    }
    return sorted_by(r, args[0], keys, flag_or(args[1], false));
}

BUILTIN(filter_dictsort)
{
    const char *by = text_or(args[2], "key").data;
    if (!streq(by, "key") && !streq(by, "value"))
        return fail(r, "dictsort sorts by 'key' or by 'value'");
    const struct value *pairs = map_part(r, args[0], SERIES_ITEMS);
    const struct value *keys = keys_by(r, pairs, make_int(r, streq(by, "value")), NULL, flag_or(args[1], false));
    return sorted_by(r, pairs, keys, flag_or(args[3], false));
}

BUILTIN(filter_groupby)
{
    const struct value *keys = keys_by(r, args[0], args[1], args[2], flag_or(args[3], false));
    const struct value *items = sorted_by(r, args[0], keys, false);
    if (!items || !(keys = sorted_by(r, keys, keys, false)))
        return NULL;
    struct value *groups = make_list(r), *members = NULL;
    for (size_t i = 0; i < value_count(items); i++) {
        int same = members ? equal(r, value_at(keys, i - 1), value_at(keys, i)) : 0;
        if (same == 0) {
            members = make_list(r);
            if (!append(r, groups, make_pair(r, attribute_path(r, value_at(items, i), args[1], args[2]), members)))
                return NULL;
        }
        if (same < 0 || !append(r, members, value_at(items, i)))
            return NULL;
    }
    return groups;
}

/* Salt's min and max, which are Python's. variant is the operation that a better item satisfies. */
BUILTIN(filter_extreme)
{
    struct value *best = value_at(args[0], 0);
    for (size_t i = 1; i < value_count(args[0]); i++) {
        int better = compare(r, (enum operation)variant, value_at(args[0], i), best);
        if (better < 0)
            return NULL;
        best = better ? value_at(args[0], i) : best;
    }
    return best ? best : fail(r, "an empty sequence has no min or max");
}

/* Jinja's map and select take anything false, even None, as empty. */
static struct value *items_or_none(struct render *r, const struct value *value)
{
    return template_truth(value) ? items_of(r, value) : make_list(r);
}

static const struct builtin *named_builtin(struct render *r, enum builtin_kind kind, const struct value *name)
{
    if (!value_is(name, VALUE_STRING))
        return fail(r, "the name of a filter or test is missing, or is not a string");
    const struct builtin *builtin = builtin_find(kind, name->string);
    if (!builtin)
        builtin_unknown(kind, name, r->err);
    return builtin ? builtin : fail_here(r);
}

BUILTIN(filter_map)
{
    const struct value *items = items_or_none(r, args[0]);
    struct value *list = make_list(r), *fallback = map_get(args[2], "default");
    const struct value *path = value_count(args[1]) ? NULL : map_get(args[2], "attribute");
    if (path && value_count(args[2]) > 1 + (size_t)(fallback != NULL))
        return fail(r, "map takes only default= beside attribute=");
    const struct builtin *filter = path || !items ? NULL : named_builtin(r, BUILTIN_FILTER, value_at(args[1], 0));
    if (!items || (!path && !filter))
        return NULL;
    fallback = value_is(fallback, VALUE_NULL) ? NULL : fallback;
    struct arguments arguments = arguments_from(r, args[1], 1, args[2]);
    FOR_EACH_ITEM(item, items)
        if (!append(r, list,
                    filter ? builtin_call(r, filter, item, &arguments) : attribute_path(r, item, path, fallback)))
            return NULL;
    return make_series(r, SERIES_GENERATOR, list, NULL);
}

enum { REJECT = 1, BY_ATTRIBUTE = 2 };

BUILTIN(filter_select)
{
    size_t first = variant & BY_ATTRIBUTE ? 1 : 0;
    if (value_count(args[1]) < first)
        return fail(r, "selectattr and rejectattr need the name of an attribute");
    const struct value *items = items_or_none(r, args[0]), *name = value_at(args[1], first);
    const struct builtin *test = name && items ? named_builtin(r, BUILTIN_TEST, name) : NULL;
    if (!items || (name && !test))
        return NULL;
    struct arguments arguments = arguments_from(r, args[1], first + 1, args[2]);
    struct value *list = make_list(r);
    FOR_EACH_ITEM(item, items) {
        struct value *subject = attribute_path(r, item, first ? value_at(args[1], 0) : NULL, NULL);
        int verdict = truth(r, test && subject ? builtin_call(r, test, subject, &arguments) : subject);
        if (verdict < 0 || !(verdict != (variant & REJECT) ? append(r, list, item) : spend(r, 1)))
            return NULL;
    }
    return make_series(r, SERIES_GENERATOR, list, NULL);
}

/* Adds a list of the next count items, filled up to size. */
static bool add_part(struct render *r, struct value *parts, const struct value *items, size_t *next, size_t count,
                     const struct value *fill, size_t size)
{
    struct value *part = make_list(r);
    for (size_t i = 0; i < (fill ? size : count); i++)
        if (!append(r, part, i < count ? value_at(items, (*next)++) : fill))
            return false;
    return append(r, parts, part);
}

BUILTIN(filter_batch)
{
    size_t count = value_count(args[0]), size = (size_t)integer_of(args[1]);
    if (integer_of(args[1]) <= 0)
        return fail(r, "batch needs a size of at least 1");
    struct value *parts = make_list(r);
    for (size_t next = 0; next < count;)
        if (!add_part(r, parts, args[0], &next, MIN(size, count - next), args[2], size))
            return NULL;
    return make_series(r, SERIES_GENERATOR, parts, NULL);
}

BUILTIN(filter_slice)
{
    size_t count = value_count(args[0]), slices = (size_t)integer_of(args[1]), next = 0;
    if (integer_of(args[1]) <= 0)
        return fail(r, "slice needs at least 1 slice");
    struct value *parts = make_list(r);
    for (size_t i = 0; i < slices; i++)
        if (!add_part(r, parts, args[0], &next, count / slices + (i < count % slices), args[2], count / slices + 1))
            return NULL;
    return make_series(r, SERIES_GENERATOR, parts, NULL);
}

BUILTIN(filter_items)
{
    if (args[0]->type != VALUE_MAP && !is_undefined(args[0]))
        return fail(r, "items needs a map, not %s", kind_of(args[0]));
    return make_series(r, SERIES_GENERATOR, map_part(r, args[0], SERIES_ITEMS), NULL);
}

BUILTIN(filter_attr)
{
    if (args[0]->type == VALUE_MAP && !method_find(args[0], args[1]->string))
        return make_undefined_because(r, "attr finds no keys of a map; use [name]");
    return get_attribute(r, args[0], args[1]);
}

const struct builtin list_filters[] = {
    { "default", filter_default, "u|ub", { "value", "default_value", "boolean" }, READS_TYPE },
    { "d", filter_default, "u|ub", { "value", "default_value", "boolean" }, READS_TYPE },
    { "length", filter_length, "v", { "value" }, READS_SURFACE },
    { "count", filter_length, "v", { "value" }, READS_SURFACE },
    { "list", filter_list, "l", { "value" }, READS_SURFACE },
    { "first", filter_end, "v", { "seq" }, READS_SURFACE, FIRST },
    { "last", filter_end, "v", { "seq" }, READS_SURFACE, LAST },
    { "reverse", filter_reverse, "v", { "value" }, READS_SURFACE },
    { "join", filter_join, "l|tV", { "value", "d", "attribute" }, READS_SURFACE },
    { "sum", filter_sum, "l|Vv", { "iterable", "attribute", "start" }, READS_SURFACE },
    { "sort", filter_sort, "l|bbV", { "value", "reverse", "case_sensitive", "attribute" }, READS_SURFACE },
    { "dictsort", filter_dictsort, "m|bsb", { "value", "case_sensitive", "by", "reverse" }, READS_SURFACE },
    { "groupby", filter_groupby, "lv|Vb", { "value", "attribute", "default", "case_sensitive" }, READS_SURFACE },
    { "min", filter_extreme, "l", { "obj" }, READS_SURFACE, OP_LESS },
    { "max", filter_extreme, "l", { "obj" }, READS_SURFACE, OP_GREATER },
    { "map", filter_map, "v*=", { "" }, READS_SURFACE },
    { "select", filter_select, "v*=", { "" }, READS_SURFACE },
    { "reject", filter_select, "v*=", { "" }, READS_SURFACE, REJECT },
    { "selectattr", filter_select, "v*=", { "" }, READS_SURFACE, BY_ATTRIBUTE },
    { "rejectattr", filter_select, "v*=", { "" }, READS_SURFACE, BY_ATTRIBUTE | REJECT },
    { "batch", filter_batch, "li|V", { "value", "linecount", "fill_with" }, READS_SURFACE },
    { "slice", filter_slice, "li|V", { "value", "slices", "fill_with" }, READS_SURFACE },
    { "items", filter_items, "u", { "value" }, READS_SURFACE },
    { "attr", filter_attr, "vs", { "obj", "name" }, READS_SURFACE },
    { 0 },
};
