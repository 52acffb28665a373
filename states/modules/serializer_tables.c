/* serializer_tables.c - the formats that are made of [sections]: TOML, and the INI of Python's configparser. */
#include "states/modules/edit.h"
#include "states/modules/serializers.h"

#include <ctype.h>

#define BARE_KEY "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-"

static const struct arg_spec no_options[] = { { 0 } };

static const char *key_text(struct arena *arena, const struct value *key)
{
    const char *text = scalar_text(arena, key);
    return text ? text : "None";
}

static const char *toml_key(struct arena *arena, const struct value *key)
{
    const char *text = key_text(arena, key);
    if (*text && !text[strspn(text, BARE_KEY)])
        return text;
    AUTO_BUF struct buf quoted = { 0 };
    add_quoted(&quoted, bytes_of(text), false);
    return arena_strdup(arena, buf_text(&quoted));
}

static int add_inline(struct arena *arena, const struct value *value, struct buf *out, struct error *err)
{
    bool map = value->type == VALUE_MAP;
    if (value->type == VALUE_NULL)
        return error_set(err, "TOML has no null to put in a list");
    if (value->type == VALUE_STRING)
        add_quoted(out, value->string, false);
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

static int add_section(struct arena *arena, const char *name, const struct value *options, struct buf *out,
                       struct error *err)
{
    if (options->type != VALUE_MAP || has_line_break(name))
        return error_set(err, "configparser takes a map from names of sections to maps");
    buf_printf(out, "[%s]\n", name);
    FOR_EACH_ENTRY(key, value, options) {
        const char *option = key_text(arena, key), *text = scalar_text(arena, value);
        if (!text || has_line_break(option))
            return error_set(err, "configparser takes only options with one-line names and scalar values");
        for (const char *c = option; *c; c++)
            buf_add_char(out, (char)tolower((unsigned char)*c));
        buf_add_text(out, " = ");
        for (const char *c = text; *c; c++)
            buf_printf(out, "%c%s", *c, *c == '\n' ? "\t" : "");
        buf_add_char(out, '\n');
    }
    buf_add_char(out, '\n');
    return 0;
}

static int write_ini(struct arena *arena, const struct value *data, const struct style *style, struct buf *out,
                     struct error *err)
{
    (void)style;
    if (data->type != VALUE_MAP)
        return error_set(err, "configparser takes a map");
    const struct value *defaults = map_get(data, "DEFAULT");
    if (defaults && add_section(arena, "DEFAULT", defaults, out, err) < 0)
        return -1;
    FOR_EACH_ENTRY(name, options, data)
        if (!streq(key_text(arena, name), "DEFAULT") &&
            add_section(arena, key_text(arena, name), options, out, err) < 0)
            return -1;
    buf_add_char(out, '\n');
    return 0;
}

const struct serializer toml_serializer = { "toml", no_options, write_toml };
const struct serializer configparser_serializer = { "configparser", no_options, write_ini };
