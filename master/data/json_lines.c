#include "master/data/json_lines.h"

#include "common/json.h"
#include "common/utf8.h"

/* The text is known to be JSON, so a value can be passed over without being checked. */
struct cursor {
    struct arena *arena;
    const char *at, *end;
    uint32_t line;
};

/* The first character of the next key, value or closing bracket. */
static int peek(struct cursor *cursor)
{
    for (; cursor->at < cursor->end && strchr(" \t\r\n,:", *cursor->at); cursor->at++)
        cursor->line += *cursor->at == '\n';
    return cursor->at < cursor->end ? (unsigned char)*cursor->at : 0;
}

static struct bytes take_scalar(struct cursor *cursor)
{
    const char *start = cursor->at++;
    bool quoted = *start == '"';
    while (cursor->at < cursor->end && !strchr(quoted ? "\"" : " \t\r\n,]}", *cursor->at))
        cursor->at += *cursor->at == '\\' ? 2 : 1;
    cursor->at += quoted;
    return (struct bytes){ start, (size_t)(cursor->at - start) };
}

static struct value *take_member(struct cursor *cursor, const struct value *map)
{
    struct value *key;
    struct error never;
    return json_read(cursor->arena, take_scalar(cursor), NULL, &key, &never) < 0 ? NULL : map_find(map, key);
}

/* The text of a repeated key's earlier value may not suit value, which is then NULL or is set again later. */
static void walk(struct cursor *cursor, struct value *value)
{
    int opening = peek(cursor);
    if (value)
        value->pos.line = cursor->line;
    if (opening != '{' && opening != '[') {
        take_scalar(cursor);
        return;
    }
    cursor->at++;
    for (size_t i = 0; !strchr("]}", peek(cursor)); i++)
        walk(cursor, opening == '{' ? take_member(cursor, value) : value_at(value, i));
    cursor->at++;
}

void json_set_lines(struct bytes text, struct value *top)
{
    AUTO_ARENA struct arena *arena = arena_new();
    text = utf8_skip_bom(text);
    walk(&(struct cursor){ arena, text.data, text.data + text.length, 1 }, top);
}
