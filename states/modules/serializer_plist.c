/* serializer_plist.c - a property list in XML, as Python's plistlib writes it. */
#include "states/modules/serializers.h"

static const struct arg_spec options[] = { { "sort_keys", ARG_MAYBE, STYLE(sort_keys) }, { 0 } };

static void add_indent(struct buf *out, int depth)
{
    memset(buf_extend(out, (size_t)depth), '\t', (size_t)depth);
}

static int add_element(const char *tag, const char *text, int depth, struct buf *out, struct error *err)
{
    if (!text)
        return error_set(err, "plist has no null");
    add_indent(out, depth);
    buf_printf(out, "<%s>", tag);
    for (const char *c = text; *c; c++) {
        const char *entity = *c == '&'    ? "&amp;"
                             : *c == '<'  ? "&lt;"
                             : *c == '>'  ? "&gt;"
                             : *c == '\r' ? "&#13;"
                                          : NULL;
        if ((unsigned char)*c < ' ' && !strchr("\t\r\n", *c))
            return error_set(err, "plist cannot hold a control character");
        entity ? buf_add_text(out, entity) : buf_add_char(out, *c);
    }
    buf_printf(out, "</%s>\n", tag);
    return 0;
}

static int add_value(struct arena *arena, const struct value *value, int depth, struct buf *out, struct error *err)
{
    static const char *const tags[] = { [VALUE_INT] = "integer",
                                        [VALUE_FLOAT] = "real",
                                        [VALUE_STRING] = "string",
                                        [VALUE_LIST] = "array",
                                        [VALUE_MAP] = "dict" };
    const char *tag = value->type != VALUE_BOOL ? tags[value->type] : value->boolean ? "true" : "false";
    if (value->type != VALUE_BOOL && !value_is_container(value))
        return add_element(tag, arg_text(arena, value), depth, out, err);
    add_indent(out, depth);
    buf_printf(out, "<%s%s>\n", tag, value_count(value) ? "" : "/");
    if (value_count(value) == 0)
        return 0;
    FOR_EACH_ITEM(item, value)
        if ((value->type == VALUE_MAP &&
             add_element("key", python_str(arena, value_key_at(value, item_index)), depth + 1, out, err) < 0) ||
            add_value(arena, item, depth + 1, out, err) < 0)
            return -1;
    add_indent(out, depth);
    buf_printf(out, "</%s>\n", tag);
    return 0;
}

static int write_plist(struct arena *arena, const struct value *data, const struct style *style, struct buf *out,
                       struct error *err)
{
    (void)style;
    buf_add_text(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                      "<!DOCTYPE plist PUBLIC \"-//Apple//DTD PLIST 1.0//EN\" "
                      "\"http://www.apple.com/DTDs/PropertyList-1.0.dtd\">\n<plist version=\"1.0\">\n");
    if (add_value(arena, data, 0, out, err) < 0)
        return -1;
    buf_add_text(out, "</plist>\n");
    return 0;
}

const struct serializer plist_serializer = { "plist", options, NULL, write_plist, .sorts = true, .binary = true };
