/* builtin_json.c - the filters that write and read JSON. */
#include "master/template/builtin.h"

#include "common/dump.h"
#include "common/json.h"

struct writer {
    struct render *r;
    bool sort_keys;
    const struct value *indent; /* a number of spaces, a string, or NULL for one line */
    struct json_style style;
    struct buf out;
};

static bool refuse(struct render *r, const struct value *value)
{
    return defined(r, value) && fail(r, "JSON has no place for %s here", kind_of(value));
}

static bool visit(void *context, const struct value *value, int depth, struct dump_node *node)
{
    const struct writer *w = context;
    if (!descend(w->r, depth) || !check_length(w->r, w->out.length))
        return false;
    if (value->type == VALUE_OBJECT)
        return refuse(w->r, value);
    if (value->type != VALUE_MAP)
        return value->type != VALUE_STRING || spend(w->r, value->string.length / 2);
    for (size_t i = 0; i < value_count(value); i++)
        if (value_is_container(value_key_at(value, i)))
            return refuse(w->r, value_key_at(value, i));
    if (!w->sort_keys || value_count(value) < 2)
        return true;
    node->order = key_order(w->r, value);
    return node->order != NULL;
}

static struct value *write_json(struct writer w, const struct value *value, const struct value *separators)
{
    if (w.indent && !is_integer(w.indent) && w.indent->type != VALUE_STRING)
        return fail(w.r, "'indent' must be an integer or a string, not %s", kind_of(w.indent));
    if (separators &&
        (value_count(separators) != 2 || !value_text(value_at(separators, 0)) || !value_text(value_at(separators, 1))))
        return fail(w.r, "'separators' must be two strings");
    AUTO_BUF struct buf spaces = { 0 };
    if (w.indent && is_integer(w.indent) && value_count(value) > 0)
        put_repeated(&spaces, bytes_of(" "), integer_of(w.indent));
    struct bytes indent = value_text(w.indent) ? w.indent->string : buf_bytes(&spaces);
    w.style.indent = w.indent ? &indent : NULL;
    w.style.comma = text_or(value_at(separators, 0), w.indent ? "," : ", ");
    w.style.colon = text_or(value_at(separators, 1), ": ");
    w.style.visit = visit;
    w.style.context = &w;
    struct value *text = json_dump(&w.style, value, &w.out) ? make_string(w.r, buf_bytes(&w.out)) : NULL;
    buf_free(&w.out);
    return text;
}

BUILTIN(filter_json)
{
    return write_json((struct writer){ r, flag_or(args[1], true), args[2] }, args[0], NULL);
}

BUILTIN(filter_tojson)
{
    struct writer w = { r, flag_or(args[2], false), args[1], { .ascii = flag_or(args[3], true), .html_safe = true } };
    return write_json(w, args[0], args[4]);
}

/* The values are new, so they may be written to. */
static void mark_loaded(const struct render *r, struct value *value)
{
    value->pos = r->pos;
    value->secret = r->secret && !value_is_container(value) && value->type != VALUE_NULL;
    for (size_t i = 0; i < value_count(value); i++) {
        mark_loaded(r, value_at(value, i));
        if (value->type == VALUE_MAP)
            mark_loaded(r, value_key_at(value, i));
    }
}

BUILTIN(filter_load_json)
{
    struct value *value;
    const struct value *source = text_to_load(r, args[0]);
    if (!source)
        return NULL;
    if (json_read(r->arena, source->string, "", &value, r->err) < 0) {
        struct text text = text_of(r, source);
        size_t offset = 0;
        for (uint32_t line = 1; line < r->err->line; line++)
            offset = MIN(find_bytes(text.bytes, bytes_of("\n"), offset), text.bytes.length) + 1;
        error_place(r->err, text_pos(&text, offset));
        return fail_here(r);
    }
    mark_loaded(r, value);
    return value;
}

const struct builtin json_filters[] = {
    { "json", filter_json, "v|bV", { "value", "sort_keys", "indent" } },
    { "tojson", filter_tojson, "v|VbbL", { "value", "indent", "sort_keys", "ensure_ascii", "separators" } },
    { "load_json", filter_load_json, "v", { "value" } },
    { 0 },
};
