#include "states/modules/names.h"

#include "common/table.h"

struct value *names_combine(struct arena *arena, const struct value *base, const struct value *more,
                            const struct value *less)
{
    AUTO_TABLE struct table seen = { 0 };
    FOR_EACH_ITEM(name, less)
        table_put(&seen, name->string, name);
    struct value *names = value_list(arena);
    const struct value *parts[] = { base, more };
    for (size_t i = 0; i < COUNT(parts); i++) {
        FOR_EACH_ITEM(name, parts[i]) {
            if (!table_get(&seen, name->string))
                list_add(names, value_bytes(arena, name->string));
            table_put(&seen, name->string, name);
        }
    }
    return names;
}

bool names_equal(struct arena *arena, const struct value *a, const struct value *b)
{
    return value_count(names_combine(arena, a, NULL, b)) == 0 && value_count(names_combine(arena, b, NULL, a)) == 0;
}

const char *names_join(struct arena *arena, const struct value *names)
{
    AUTO_BUF struct buf text = { 0 };
    FOR_EACH_ITEM(name, names)
        buf_printf(&text, "%s%s", text.length ? "," : "", value_text(name));
    return arena_strdup(arena, buf_text(&text));
}
