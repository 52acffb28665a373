/* builtin_set.c - Salt's filters that treat lists as sets, and its others that inspect or flatten them. */
#include "master/template/builtin.h"

/* Strings, the usual members, are indexed. */
struct set {
    struct value *strings, *others;
};

static struct set set_new(struct render *r)
{
    return (struct set){ make_map(r), make_list(r) };
}

static int set_has(struct render *r, const struct set *set, const struct value *item)
{
    return usable(r, item) ? compare(r, OP_IN, item, item->type == VALUE_STRING ? set->strings : set->others) : -1;
}

static bool set_add(struct render *r, struct set *set, const struct value *item)
{
    return item->type == VALUE_STRING ? store(r, set->strings, item, item) : append(r, set->others, item);
}

/* Adds to out, once each, the items that are among others, or those that are not. */
static bool add_filtered(struct render *r, struct value *out, const struct value *items, const struct value *others,
                         bool among)
{
    struct set known = set_new(r), seen = set_new(r);
    FOR_EACH_ITEM(other, others)
        if (!set_add(r, &known, other))
            return false;
    FOR_EACH_ITEM(item, items) {
        int found = set_has(r, &known, item), repeated = found == among ? set_has(r, &seen, item) : 1;
        if (found < 0 || repeated < 0 || (!repeated && (!set_add(r, &seen, item) || !append(r, out, item))))
            return false;
    }
    return true;
}

enum { UNION, INTERSECTION, DIFFERENCE, SYMMETRIC_DIFFERENCE };

/* Without a second list, the union is the first one's unique items. */
BUILTIN(filter_set)
{
    struct value *out = make_list(r);
    bool both_ways = variant == UNION || variant == SYMMETRIC_DIFFERENCE;
    if (!add_filtered(r, out, args[0], variant == UNION ? NULL : args[1], variant == INTERSECTION))
        return NULL;
    return !both_ways || !args[1] || add_filtered(r, out, args[1], args[0], false) ? out : NULL;
}

BUILTIN(filter_compare_lists)
{
    struct value *changes = make_map(r);
    for (size_t side = 2; side-- > 0;) {
        struct value *only = make_list(r);
        FOR_EACH_ITEM(item, args[side]) {
            int missing = compare(r, OP_NOT_IN, item, args[!side]);
            if (missing < 0 || (missing && !append(r, only, item)))
                return NULL;
        }
        if (value_count(only))
            map_set(changes, side ? "new" : "old", only);
    }
    return changes;
}

BUILTIN(filter_sequence)
{
    struct value *list = value_is_container(args[0]) ? args[0] : make_list(r);
    return list == args[0] || append(r, list, args[0]) ? list : NULL;
}

enum { LIST, ITERABLE };

BUILTIN(filter_is_list)
{
    if (variant == LIST)
        return make_bool(r, args[0]->type == VALUE_LIST && !args[0]->tuple);
    return make_bool(r, value_is_container(args[0]) || object_of(args[0], &series_type));
}

static bool is_null_like(const struct value *item)
{
    const char *text = value_text(item);
    return item->type == VALUE_NULL || (text && (streq(text, "None") || streq(text, "null")));
}

/* levels is negative for all of them. */
static bool add_flat(struct render *r, struct value *out, const struct value *items, int64_t levels, bool keep_nulls,
                     int depth)
{
    FOR_EACH_ITEM(item, items) {
        bool nested = levels != 0 && (item->type == VALUE_LIST || object_of(item, &series_type));
        if (!descend(r, depth))
            return false;
        if (nested ? !add_flat(r, out, items_of(r, item), levels - (levels > 0), keep_nulls, depth + 1)
                   : (keep_nulls || !is_null_like(item)) && !append(r, out, item))
            return false;
    }
    return items;
}

BUILTIN(filter_flatten)
{
    struct value *out = make_list(r);
    int64_t levels = args[1] ? MAX(integer_of(args[1]), 0) : -1;
    return add_flat(r, out, args[0], levels, flag_or(args[2], false), 0) ? out : NULL;
}

BUILTIN(filter_sorted_ignorecase)
{
    struct value *keys = make_list(r);
    FOR_EACH_ITEM(item, args[0])
        if (!append(r, keys, lower_case(r, item)))
            return NULL;
    return sorted_by(r, args[0], keys, false);
}

BUILTIN(filter_substring_in_list)
{
    int found = 0;
    for (size_t i = 0; found == 0 && i < value_count(args[1]); i++)
        found = compare(r, OP_IN, args[0], value_at(args[1], i));
    return make_verdict(r, found);
}

BUILTIN(filter_exactly)
{
    int64_t count = 0;
    FOR_EACH_ITEM(item, args[0]) {
        int verdict = truth(r, item);
        if (verdict < 0)
            return NULL;
        count += verdict;
    }
    return make_bool(r, count == integer_or(args[1], 1));
}

const struct builtin set_filters[] = {
    { "unique", filter_set, "l", { "values" }, READS_SURFACE, UNION },
    { "union", filter_set, "ll", { "lst1", "lst2" }, READS_SURFACE, UNION },
    { "intersect", filter_set, "ll", { "lst1", "lst2" }, READS_SURFACE, INTERSECTION },
    { "difference", filter_set, "ll", { "lst1", "lst2" }, READS_SURFACE, DIFFERENCE },
    { "symmetric_difference", filter_set, "ll", { "lst1", "lst2" }, READS_SURFACE, SYMMETRIC_DIFFERENCE },
    { "compare_lists", filter_compare_lists, "ll", { "old", "new" }, READS_SURFACE },
    { "sequence", filter_sequence, "u", { "data" }, READS_TYPE },
    { "is_list", filter_is_list, "u", { "value" }, READS_TYPE, LIST },
    { "is_iter", filter_is_list, "v", { "thing" }, READS_TYPE, ITERABLE },
    { "flatten", filter_flatten, "l|Ib", { "data", "levels", "preserve_nulls" }, READS_SURFACE },
    { "sorted_ignorecase", filter_sorted_ignorecase, "l", { "to_sort" }, READS_SURFACE },
    { "substring_in_list", filter_substring_in_list, "vl", { "string_to_search_for", "list_to_search" } },
    { "exactly_one_true", filter_exactly, "l", { "iterable" } },
    { "exactly_n_true", filter_exactly, "l|i", { "iterable", "amount" } },
    { 0 },
};
