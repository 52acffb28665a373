/* builtin_itertools.c - the filters that Salt takes from Python's itertools, and zip. */
#include "master/template/builtin.h"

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

const struct builtin itertools_filters[] = {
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
