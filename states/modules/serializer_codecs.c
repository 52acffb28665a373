/* serializer_codecs.c - the formats that common/ writes and reads: YAML, JSON and MessagePack. */
#include "states/modules/serializers.h"

#include "common/dump.h"
#include "common/json.h"
#include "common/msgpack.h"
#include "common/yaml.h"

static bool is_null(const struct style *style, const char *option)
{
    return value_is(map_get(style->given, option), VALUE_NULL);
}

static const struct arg_spec yaml_options[] = {
    { "indent", ARG_INTEGER, STYLE(indent) },          { "width", ARG_INTEGER, STYLE(width) },
    { "sort_keys", ARG_MAYBE, STYLE(sort_keys) },      { "allow_unicode", ARG_MAYBE, STYLE(allow_unicode) },
    { "default_flow_style", ARG_FLAG, STYLE(flow) },   { "explicit_start", ARG_FLAG, STYLE(explicit_start) },
    { "explicit_end", ARG_FLAG, STYLE(explicit_end) }, { 0 },
};

static int write_yaml(struct arena *arena, const struct value *data, const struct style *style, struct buf *out,
                      struct error *err)
{
    (void)arena;
    struct yaml_style yaml = {
        .layout = is_null(style, "default_flow_style") ? LAYOUT_FLOW_LEAVES
                  : style->flow                        ? LAYOUT_FLOW
                                                       : LAYOUT_BLOCK,
        .indent = (int)style->indent.value,
        .width = (int)style->width.value,
        .unicode = style->allow_unicode ? style->allow_unicode == MAYBE_YES : style->unicode,
        .explicit_start = style->explicit_start,
        .explicit_end = style->explicit_end,
    };
    return yaml_dump(&yaml, data, out) == 1 ? 0 : error_set(err, "the data cannot be written as YAML");
}

static int read_yaml(struct arena *arena, struct bytes text, const struct style *style, struct value **out,
                     struct error *err)
{
    (void)style;
    return yaml_read(arena, text, "", YAML_PYTHON, out, err);
}

const struct serializer yaml_serializer = { "yaml", yaml_options, NULL, write_yaml, read_yaml, .sorts = true };

/* For data without its tags, it differs only in keeping the order of keys and in its default layout. */
static int write_yamlex(struct arena *arena, const struct value *data, const struct style *style, struct buf *out,
                        struct error *err)
{
    struct style own = *style;
    struct value *given = value_copy(arena, style->given);
    if (!map_get(given, "default_flow_style"))
        map_set(given, "default_flow_style", value_null(arena));
    own.given = given;
    own.unicode = false;
    return write_yaml(arena, data, &own, out, err);
}

const struct serializer yamlex_serializer = { "yamlex", yaml_options, NULL, write_yamlex, read_yaml };

static const struct arg_spec json_options[] = {
    { "indent", ARG_INTEGER, STYLE(indent) },
    { "sort_keys", ARG_MAYBE, STYLE(sort_keys) },
    { "ensure_ascii", ARG_MAYBE, STYLE(ensure_ascii) },
    { "separators", ARG_TEXT, STYLE(separators), .flags = ARG_LIST },
    { 0 },
};
static const struct arg_spec json_read_options[] = { { "strict", ARG_MAYBE, STYLE(strict) }, { 0 } };

static int write_json(struct arena *arena, const struct value *data, const struct style *style, struct buf *out,
                      struct error *err)
{
    if (style->separators && value_count(style->separators) != 2)
        return error_set(err, "'separators' must be two strings");
    struct bytes indent = bytes_of(arena_printf(arena, "%*s", style->indent.set ? (int)style->indent.value : 2, ""));
    struct json_style json = {
        .ascii = style->ensure_ascii ? style->ensure_ascii == MAYBE_YES : !style->unicode,
        .indent = is_null(style, "indent") ? NULL : &indent,
        .comma = style->separators ? value_at(style->separators, 0)->string : bytes_of(","),
        .colon = style->separators ? value_at(style->separators, 1)->string : bytes_of(": "),
    };
    json_dump(&json, data, out);
    buf_add_char(out, '\n');
    return 0;
}

/* A reader that is not strict lets strings hold tabs and line breaks as they are. */
static void escape_controls(struct bytes text, struct buf *out)
{
    bool quoted = false, escaped = false;
    for (const char *c = text.data; c < text.data + text.length; c++) {
        if (quoted && (unsigned char)*c < ' ')
            buf_printf(out, "\\u%04x", (unsigned)*c);
        else
            buf_add_char(out, *c);
        quoted ^= *c == '"' && !escaped;
        escaped = *c == '\\' && !escaped;
    }
}

static int read_json(struct arena *arena, struct bytes text, const struct style *style, struct value **out,
                     struct error *err)
{
    AUTO_BUF struct buf escaped = { 0 };
    if (style->strict == MAYBE_NO) {
        escape_controls(text, &escaped);
        text = buf_bytes(&escaped);
    }
    return json_read(arena, text, "", out, err);
}

const struct serializer json_serializer = { "json",     json_options, json_read_options,
                                            write_json, read_json,    .sorts = true };

static int write_msgpack(struct arena *arena, const struct value *data, const struct style *style, struct buf *out,
                         struct error *err)
{
    (void)arena, (void)style, (void)err;
    msgpack_write(data, out);
    return 0;
}

static int read_msgpack(struct arena *arena, struct bytes text, const struct style *style, struct value **out,
                        struct error *err)
{
    (void)style;
    return msgpack_read(arena, text, out, err);
}

const struct serializer msgpack_serializer = { "msgpack", NULL, NULL, write_msgpack, read_msgpack, .binary = true };
