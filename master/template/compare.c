/* compare.c - Python's equality, order, membership and sorting. */
#include "master/template/render.h"

#include <assert.h>

enum order { ORDER_FAILED, ORDER_LESS, ORDER_EQUAL, ORDER_GREATER, ORDER_NONE /* as with nan */ };

/* A long double holds every integer and every float exactly. */
static enum order order_numbers(const struct value *a, const struct value *b)
{
    long double x = a->type == VALUE_FLOAT ? a->real : (long double)integer_of(a);
    long double y = b->type == VALUE_FLOAT ? b->real : (long double)integer_of(b);
    return x < y ? ORDER_LESS : x > y ? ORDER_GREATER : x == y ? ORDER_EQUAL : ORDER_NONE;
}

static bool read_both(struct render *r, const struct value *a, const struct value *b, int depth)
{
    observe(r, a);
    observe(r, b);
    if (a->type == VALUE_STRING && b->type == VALUE_STRING)
        return spend(r, 1 + MIN(a->string.length, b->string.length) / 256);
    return usable(r, a) && usable(r, b) && descend(r, depth);
}

static int equal_below(struct render *r, const struct value *a, const struct value *b, int depth);

static int equal_containers(struct render *r, const struct value *a, const struct value *b, int depth)
{
    if (a->tuple != b->tuple || value_count(a) != value_count(b))
        return 0;
    int verdict = 1;
    for (size_t i = 0; verdict > 0 && i < value_count(a); i++) {
        const struct value *key = value_key_at(a, i), *other = key ? map_find(b, key) : value_at(b, i);
        observe(r, key);
        verdict = other ? equal_below(r, value_at(a, i), other, depth + 1) : 0;
    }
    return verdict;
}

static int contains(struct render *r, const struct value *container, const struct value *item);

/* The keys of two maps, and their items, are equal in any order. */
static int equal_series(struct render *r, const struct series *a, const struct series *b, int depth)
{
    if (a->kind != b->kind || a->kind == SERIES_GENERATOR || a->kind == SERIES_VALUES)
        return a == b;
    if (a->kind != SERIES_KEYS)
        return equal_below(r, a->items, b->items, depth + 1);
    int verdict = value_count(a->items) == value_count(b->items);
    for (size_t i = 0; verdict > 0 && i < value_count(a->items); i++)
        verdict = contains(r, b->items, value_key_at(a->items, i));
    return verdict;
}

static int equal_below(struct render *r, const struct value *a, const struct value *b, int depth)
{
    if (!read_both(r, a, b, depth))
        return -1;
    if (is_number(a) && is_number(b))
        return order_numbers(a, b) == ORDER_EQUAL;
    if (a == b || a->type != b->type)
        return a == b;
    const struct series *first = object_of(a, &series_type), *second = object_of(b, &series_type);
    if (first && second)
        return equal_series(r, first, second, depth);
    return value_is_container(a) ? equal_containers(r, a, b, depth)
                                 : value_equal(a, b) || (is_nothing(a) && is_nothing(b));
}

int equal(struct render *r, const struct value *a, const struct value *b)
{
    return equal_below(r, a, b, 0);
}

static enum order order_sizes(size_t a, size_t b)
{
    return a < b ? ORDER_LESS : a > b ? ORDER_GREATER : ORDER_EQUAL;
}

static enum order order_of(struct render *r, const struct value *a, const struct value *b, int depth)
{
    if (!read_both(r, a, b, depth))
        return ORDER_FAILED;
    if (is_number(a) && is_number(b))
        return order_numbers(a, b);
    if (a->type == VALUE_STRING && b->type == VALUE_STRING) {
        int sign = memcmp(a->string.data, b->string.data, MIN(a->string.length, b->string.length));
        return sign < 0 ? ORDER_LESS : sign > 0 ? ORDER_GREATER : order_sizes(a->string.length, b->string.length);
    }
    if (a->type != VALUE_LIST || b->type != VALUE_LIST || a->tuple != b->tuple) {
        (void)fail(r, "%s and %s have no order", kind_of(a), kind_of(b));
        return ORDER_FAILED;
    }
    for (size_t i = 0; i < MIN(value_count(a), value_count(b)); i++) {
        int same = equal_below(r, value_at(a, i), value_at(b, i), depth + 1);
        if (same <= 0)
            return same < 0 ? ORDER_FAILED : order_of(r, value_at(a, i), value_at(b, i), depth + 1);
    }
    return order_sizes(value_count(a), value_count(b));
}

static int contains(struct render *r, const struct value *container, const struct value *item)
{
    struct series *series = object_of(container, &series_type);
    container = series && series->kind == SERIES_KEYS ? series->items : container;
    observe(r, container);
    observe(r, item);
    assert(container);
    if (container->type == VALUE_MAP)
        return check_key(r, item) ? find_entry(r, container, item) != NULL : -1;
    if (container->type == VALUE_STRING) {
        if (!defined(r, item) || !spend_on_text(r, container->string.length))
            return -1;
        if (item->type != VALUE_STRING)
            return error_at(r->err, r->pos, "only a string can be in a string, not %s", kind_of(item));
        return find_bytes(container->string, item->string, 0) != SIZE_MAX;
    }
    if (container->type != VALUE_LIST && container->type != VALUE_OBJECT)
        return error_at(r->err, r->pos, "'in' cannot look inside %s", kind_of(container));
    bool generator = series && series->kind == SERIES_GENERATOR; /* is used up only as far as the item */
    const struct value *items = generator ? series->items : items_of(r, container);
    int verdict = items ? 0 : -1;
    for (size_t start = 0, *next = generator ? &series->used : &start; verdict == 0 && *next < value_count(items);)
        verdict = equal(r, value_at(items, (*next)++), item);
    return verdict;
}

int compare(struct render *r, enum operation operation, const struct value *a, const struct value *b)
{
    bool membership = operation == OP_IN || operation == OP_NOT_IN;
    if (membership || operation == OP_EQUAL || operation == OP_NOT_EQUAL) {
        int verdict = membership ? contains(r, b, a) : equal(r, a, b);
        return verdict < 0 ? -1 : verdict == (operation == OP_IN || operation == OP_EQUAL);
    }
    switch (order_of(r, a, b, 0)) {
    case ORDER_LESS:
        return operation == OP_LESS || operation == OP_LESS_EQUAL;
    case ORDER_GREATER:
        return operation == OP_GREATER || operation == OP_GREATER_EQUAL;
    case ORDER_EQUAL:
        return operation == OP_LESS_EQUAL || operation == OP_GREATER_EQUAL;
    case ORDER_NONE:
        return 0;
    default:
        return -1;
    }
}

struct sorting {
    struct render *r;
    const struct value *keys;
    bool reverse, failed;
};

static int by_key(const void *first, const void *second, void *data)
{
    struct sorting *sorting = data;
    size_t a = *(const size_t *)first, b = *(const size_t *)second;
    enum order order = sorting->failed
                           ? ORDER_FAILED
                           : order_of(sorting->r, value_at(sorting->keys, a), value_at(sorting->keys, b), 0);
    sorting->failed = order == ORDER_FAILED;
    if (order == ORDER_LESS || order == ORDER_GREATER)
        return (order == ORDER_LESS) != sorting->reverse ? -1 : 1;
    return (a > b) - (a < b);
}

struct value *sorted_by(struct render *r, const struct value *items, const struct value *keys, bool reverse)
{
    if (!items || !keys)
        return NULL;
    size_t count = value_count(items);
    AUTO_FREE size_t *indexes = xrealloc(NULL, count + 1, sizeof(*indexes));
    for (size_t i = 0; i < count; i++)
        indexes[i] = i;
    struct sorting sorting = { r, keys, reverse };
    qsort_r(indexes, count, sizeof(*indexes), by_key, &sorting);
    struct value *list = make_list(r);
    for (size_t i = 0; i < count; i++)
        if (sorting.failed || !append(r, list, value_at(items, indexes[i])))
            return NULL;
    return list;
}
