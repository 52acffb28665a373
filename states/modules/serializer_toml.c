/* serializer_toml.c - TOML, laid out as Python's toml package does it. */
#include "states/modules/serializers.h"

#include "common/dump.h"

/* JSON's escapes are TOML's too, but TOML needs one for DEL. */
static void add_quoted(struct buf *out, struct bytes text)
{
    AUTO_BUF struct buf json = { 0 };
    json_dump_string(&(struct json_style){ 0 }, text, &json);
    for (const char *c = buf_text(&json); *c; c++)
        *c == 0x7f ? buf_add_text(out, "\\u007f") : buf_add_char(out, *c);
}

static const char *toml_key(struct arena *arena, const struct value *key)
{
    const char *text = python_str(arena, key);
    if (*text && is_made_of(text, TOML_BARE_KEY))
        return text;
    AUTO_BUF struct buf quoted = { 0 };
    add_quoted(&quoted, bytes_of(text));
    return arena_strdup(arena, buf_text(&quoted));
}

static int add_inline(struct arena *arena, const struct value *value, struct buf *out, struct error *err)
{
    bool map = value->type == VALUE_MAP;
    if (value->type == VALUE_NULL)
        return error_set(err, "TOML has no null to put in a list");
    if (value->type == VALUE_STRING && !value->foreign)
        add_quoted(out, value->string);
    else if (value_is_container(value))
        buf_add_char(out, map ? '{' : '[');
    else
        buf_add_text(out, value->type != VALUE_BOOL ? arg_text(arena, value) : value->boolean ? "true" : "false");
    for (size_t i = 0; i < value_count(value); i++) {
        buf_printf(out, " %s%s", map ? toml_key(arena, value_key_at(value, i)) : "", map ? " = " : "");
        if (add_inline(arena, value_at(value, i), out, err) < 0)
            return -1;
        buf_add_text(out, map && i + 1 == value_count(value) ? " " : ",");
    }
    buf_add_text(out, map ? "}" : value->type == VALUE_LIST ? "]" : "");
    return 0;
}

static bool is_list_of_tables(const struct value *value)
{
    FOR_EACH_ITEM(item, value)
        if (item->type != VALUE_MAP)
            return false;
    return value->type == VALUE_LIST && value_count(value) > 0;
}

/* path is "" for the document. A key whose value is null is left out. */
static int add_table(struct arena *arena, const struct value *table, const char *path, struct buf *out,
                     struct error *err)
{
    FOR_EACH_ENTRY(key, item, table) {
        if (item->type == VALUE_NULL || item->type == VALUE_MAP || is_list_of_tables(item))
            continue;
        buf_printf(out, "%s = ", toml_key(arena, key));
        if (add_inline(arena, item, out, err) < 0)
            return -1;
        buf_add_char(out, '\n');
    }
    FOR_EACH_ENTRY(key, item, table) {
        const char *below = arena_printf(arena, "%s%s%s", path, *path ? "." : "", toml_key(arena, key));
        bool many = is_list_of_tables(item);
        for (size_t i = 0; i < (many ? value_count(item) : item->type == VALUE_MAP); i++) {
            buf_printf(out, many ? "%s[[%s]]\n" : "%s[%s]\n", out->length > 0 ? "\n" : "", below);
            if (add_table(arena, many ? value_at(item, i) : item, below, out, err) < 0)
                return -1;
        }
    }
    return 0;
}

static int write_toml(struct arena *arena, const struct value *data, const struct style *style, struct buf *out,
                      struct error *err)
{
    (void)style;
    if (data->type != VALUE_MAP)
        return error_set(err, "toml takes a map");
    if (add_table(arena, data, "", out, err) < 0)
        return -1;
    buf_add_char(out, '\n');
    return 0;
}

const struct serializer toml_serializer = { "toml", NULL, NULL, write_toml, toml_read };
