#include "common/lists.h"

bool list_has(const struct value *list, const struct value *value)
{
    FOR_EACH_ITEM(item, list)
        if (value_equal(item, value))
            return true;
    return false;
}

struct sorting {
    value_order *order;
    void *context;
};

static int compare_items(const void *a, const void *b, void *data)
{
    const struct sorting *sorting = data;
    return sorting->order(*(const struct value *const *)a, *(const struct value *const *)b, sorting->context);
}

void list_sort_by(struct value *list, value_order *order, void *context)
{
    size_t count = value_count(list);
    if (count < 2)
        return;
    AUTO_FREE const struct value **items = xrealloc(NULL, count, sizeof(*items));
    for (size_t i = 0; i < count; i++)
        items[i] = value_at(list, i);
    qsort_r(items, count, sizeof(*items), compare_items, &(struct sorting){ order, context });
    for (size_t i = 0; i < count; i++)
        list_replace(list, i, items[i]);
}

static int by_text(const struct value *a, const struct value *b, void *context)
{
    (void)context;
    return strcmp(value_text(a) ? value_text(a) : "", value_text(b) ? value_text(b) : "");
}

void list_sort_texts(struct value *list)
{
    list_sort_by(list, by_text, NULL);
}

struct value *list_without_runs(struct arena *arena, const struct value *list)
{
    struct value *kept = value_list(arena);
    for (size_t i = 0; i < value_count(list); i++)
        if (i == 0 || !value_equal(value_at(list, i), value_at(list, i - 1)))
            list_add(kept, value_at(list, i));
    return kept;
}

struct value *items_lacking(struct arena *arena, const struct value *list, const struct value *other, const char *field)
{
    struct value *known = value_map(arena), *items = value_list(arena);
    FOR_EACH_ITEM(item, other)
        map_put(known, field ? map_get(item, field) : item, item);
    FOR_EACH_ITEM(item, list)
        if (!map_find(known, field ? map_get(item, field) : item))
            list_add(items, field ? map_get(item, field) : item);
    return items;
}
