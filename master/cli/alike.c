#include "master/cli/alike.h"

#include "common/hostrange.h"
#include "pki/digest.h"

size_t alike_add(struct arena *arena, struct value *groups, const struct value *likeness, const struct value *record)
{
    struct digest digest = digest_value(likeness);
    const struct value *key = value_binary(arena, BYTES(digest));
    if (!map_find(groups, key))
        map_put(groups, key, value_list(arena));
    list_add(map_find(groups, key), record);
    return value_count(map_find(groups, key));
}

struct value *alike_fields(struct arena *arena, const struct value *record, const char *const *keys)
{
    struct value *fields = value_map(arena);
    for (; *keys; keys++)
        if (map_get(record, *keys))
            map_set(fields, *keys, map_get(record, *keys));
    return fields;
}

const char *alike_nodes(struct arena *arena, const struct value *records)
{
    struct value *names = value_list(arena);
    FOR_EACH_ITEM(record, records)
        list_add(names, map_get(record, "node"));
    AUTO_BUF struct buf ranges = { 0 };
    hostrange_fold(names, &ranges);
    return arena_strdup(arena, buf_text(&ranges));
}

struct span alike_span(struct arena *arena, const struct value *records, const char *key)
{
    const char *first = NULL, *last = NULL;
    FOR_EACH_ITEM(record, records) {
        const char *time = map_text(record, key);
        first = time && (!first || strcmp(time, first) < 0) ? time : first;
        last = time && (!last || strcmp(time, last) > 0) ? time : last;
    }
    if (!first || !last)
        return (struct span){ 0 };
    return (struct span){ arena_printf(arena, "%.19s", first), arena_printf(arena, "%.19s", last) };
}
