/* builtin_set.c - Salt's filters that treat lists as sets, and those that it takes from Python's itertools. */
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
    return add_flat(r, out, args[0], args[1] ? MAX(integer_of(args[1]), 0) : -1, flag_or(args[2], false), 0) ? out
                                                                                                             : NULL;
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

/* first, then each of rest as a list. */
static struct value *all_lists(struct render *r, const struct value *first, const struct value *rest)
{
    struct value *lists = make_list(r);
    list_add(lists, first);
    FOR_EACH_ITEM(each, rest)
        if (!append(r, lists, items_of(r, each)))
            return NULL;
    return lists;
}

enum { SHORTEST, LONGEST };

BUILTIN(filter_zip)
{
    const struct value *lists = all_lists(r, args[0], args[1]), *fill = args[2] ? args[2] : make_none(r);
    size_t count = value_count(args[0]);
    FOR_EACH_ITEM(list, lists)
        count = variant == LONGEST ? MAX(count, value_count(list)) : MIN(count, value_count(list));
    struct value *rows = lists ? make_list(r) : NULL;
    for (size_t i = 0; rows && i < count; i++) {
        struct value *row = make_tuple(r);
        FOR_EACH_ITEM(list, lists)
            if (!append(r, row, i < value_count(list) ? value_at(list, i) : fill))
                return NULL;
        list_add(rows, row);
    }
    return make_series(r, SERIES_GENERATOR, rows, NULL);
}

BUILTIN(filter_compress)
{
    struct value *kept = make_list(r);
    for (size_t i = 0; i < MIN(value_count(args[0]), value_count(args[1])); i++) {
        int verdict = truth(r, value_at(args[1], i));
        if (verdict < 0 || (verdict && !append(r, kept, value_at(args[0], i))))
            return NULL;
    }
    return make_series(r, SERIES_GENERATOR, kept, NULL);
}

enum drawing { PRODUCT, PERMUTATIONS, COMBINATIONS, COMBINATIONS_WITH_REPLACEMENT };
enum { MOST_DRAWS = 64 };

/* Makes every tuple of `size` draws, from each of the pools in turn. */
struct draw {
    enum drawing how;
    const struct value *pools;
    size_t size, picks[MOST_DRAWS];
    struct value *rows;
};

static const struct value *pool_for(const struct draw *d, size_t place)
{
    return value_at(d->pools, place % value_count(d->pools));
}

static bool may_pick(const struct draw *d, size_t place, size_t index)
{
    for (size_t i = 0; d->how != PRODUCT && i < place; i++)
        if (index == d->picks[i] ? d->how != COMBINATIONS_WITH_REPLACEMENT
                                 : index < d->picks[i] && d->how != PERMUTATIONS)
            return false;
    return true;
}

static bool draw_from(struct render *r, struct draw *d, size_t place)
{
    if (place == d->size) {
        struct value *row = make_tuple(r);
        for (size_t i = 0; i < d->size; i++)
            list_add(row, value_at(pool_for(d, i), d->picks[i]));
        return append(r, d->rows, row);
    }
    for (d->picks[place] = 0; d->picks[place] < value_count(pool_for(d, place)); d->picks[place]++)
        if (!spend(r, 1 + place / 4) || (may_pick(d, place, d->picks[place]) && !draw_from(r, d, place + 1)))
            return false;
    return true;
}

BUILTIN(filter_draw)
{
    bool product = variant == PRODUCT;
    struct draw d = { (enum drawing)variant, all_lists(r, args[0], product ? args[1] : NULL), .rows = make_list(r) };
    int64_t times = product ? integer_or(args[2], 1) : integer_or(args[1], (int64_t)value_count(args[0]));
    if (!d.pools)
        return NULL;
    if (times < 0 || times > MOST_DRAWS || (d.size = (size_t)times * value_count(d.pools)) > MOST_DRAWS)
        return fail(r, "each result must have from 0 to the limit of %d items", MOST_DRAWS);
    return draw_from(r, &d, 0) ? make_series(r, SERIES_GENERATOR, d.rows, NULL) : NULL;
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
    { "zip", filter_zip, "l*", { "iterable" }, READS_SURFACE, SHORTEST },
    { "zip_longest", filter_zip, "l*|v", { "iterable", NULL, "fillvalue" }, READS_SURFACE, LONGEST },
    { "compress", filter_compress, "ll", { "data", "selectors" }, READS_SURFACE },
    { "product", filter_draw, "l*|i", { "iterable", NULL, "repeat" }, READS_SURFACE, PRODUCT },
    { "permutations", filter_draw, "l|I", { "iterable", "r" }, READS_SURFACE, PERMUTATIONS },
    { "combinations", filter_draw, "li", { "iterable", "r" }, READS_SURFACE, COMBINATIONS },
    { "combinations_with_replacement",
      filter_draw,
      "li",
      { "iterable", "r" },
      READS_SURFACE,
      COMBINATIONS_WITH_REPLACEMENT },
    { 0 },
};
