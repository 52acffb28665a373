/* builtin_yaml.c - the filters that write and read YAML. */
#include "master/template/builtin.h"

#include "common/dump.h"
#include "common/yaml.h"

enum { STEPS_PER_VALUE = 24 };

/* A list or map that occurs twice gets an anchor. */
struct sighting {
    const struct container *container; /* its address is the key */
    const char *anchor;
    bool written;
};

struct dumper {
    struct render *r;
    struct buf out;
    struct table sightings;
    int anchors;
};

static void dumper_free(struct dumper *d)
{
    buf_free(&d->out);
    table_free(&d->sightings);
}

/* As in PyYAML, keys that cannot be sorted stay as they are. NULL stands for that order. */
static const struct value *order_of_keys(struct dumper *d, const struct value *value)
{
    return value->type == VALUE_MAP && !value->ordered && value_count(value) > 1 ? key_order(d->r, value) : NULL;
}

/* Anchors are numbered in the order of second sightings. The filter's caller has bounded the depth. */
static void find_repeats(struct dumper *d, const struct value *value)
{
    if (!value_is_container(value) || (value->tuple && value_count(value) == 0))
        return;
    struct sighting *sighting = table_get(&d->sightings, BYTES(value->container));
    if (sighting) {
        sighting->anchor = sighting->anchor ? sighting->anchor : arena_printf(d->r->arena, "id%03d", ++d->anchors);
        return;
    }
    sighting = NEW(d->r->arena, struct sighting);
    sighting->container = value->container;
    table_put(&d->sightings, BYTES(sighting->container), sighting);
    struct dump_node node = { order_of_keys(d, value) };
    for (size_t i = 0; i < value_count(value); i++)
        find_repeats(d, value_at(value, dump_index(&node, i)));
}

static bool visit(void *context, const struct value *value, int depth, struct dump_node *node)
{
    (void)depth;
    struct dumper *d = context;
    if (!spend(d->r, STEPS_PER_VALUE + (value_text(value) ? value->string.length : 0)) ||
        !check_length(d->r, d->out.length))
        return false;
    if (value->type == VALUE_OBJECT) {
        node->spelling = "NULL"; /* Salt's, for what is undefined */
        return is_undefined(value) || fail(d->r, "YAML has no place for %s here", kind_of(value));
    }
    struct sighting *sighting = value_is_container(value) ? table_get(&d->sightings, BYTES(value->container)) : NULL;
    if (sighting) {
        node->anchor = sighting->anchor;
        node->alias = sighting->anchor && sighting->written;
        sighting->written = true;
    }
    node->order = node->alias ? NULL : order_of_keys(d, value);
    return true;
}

static struct value *dump(struct render *r, struct yaml_style style, const struct value *value)
{
    AUTO(dumper_free) struct dumper d = { r };
    style.unicode = !style.double_quote;
    style.width = style.double_quote ? -1 : 0;
    style.visit = visit;
    style.context = &d;
    find_repeats(&d, value);
    int written = yaml_dump(&style, value, &d.out);
    if (written < 0)
        return fail(r, "YAML cannot hold text that is not UTF-8");
    return written ? make_string(r, trim_left(trim_right(buf_bytes(&d.out)))) : NULL;
}

static enum yaml_layout layout_of(const struct value *flow_style, enum yaml_layout fallback)
{
    return !flow_style                      ? fallback
           : flow_style->type == VALUE_NULL ? LAYOUT_FLOW_LEAVES
           : template_truth(flow_style)     ? LAYOUT_FLOW
                                            : LAYOUT_BLOCK;
}

BUILTIN(filter_yaml)
{
    return dump(r, (struct yaml_style){ layout_of(args[1], LAYOUT_FLOW) }, args[0]);
}

BUILTIN(filter_sls_params)
{
    struct value *list = make_list(r);
    FOR_EACH_ENTRY(key, item, args[0]) {
        struct value *entry = make_map(r);
        if (!store(r, entry, key, item) || !append(r, list, entry))
            return NULL;
    }
    return dump(r, (struct yaml_style){ layout_of(args[1], LAYOUT_BLOCK) }, list);
}

BUILTIN(filter_yaml_encode)
{
    if (value_is_container(args[0]))
        return fail(r, "yaml_encode takes one scalar; use |yaml for %s", kind_of(args[0]));
    return dump(r, (struct yaml_style){ .double_quote = args[0]->type == VALUE_STRING }, args[0]);
}

/* Inside single quotes a line break is written as an empty line. */
BUILTIN(filter_yaml_squote)
{
    struct bytes text = args[0]->string;
    AUTO_BUF struct buf out = { 0 };
    buf_add_char(&out, '\'');
    for (size_t i = 0; i < text.length; i++) {
        bool doubled = text.data[i] == '\'' || (text.data[i] == '\n' && (i == 0 || text.data[i - 1] != '\n'));
        put_repeated(&out, slice_of(text, i, i + 1), 1 + doubled);
    }
    buf_add_char(&out, '\'');
    return make_string(r, buf_bytes(&out));
}

struct value *text_to_load(struct render *r, struct value *value)
{
    enum { STEPS_PER_BYTE = 8 };
    if (value->type != VALUE_STRING && (value->type != VALUE_OBJECT || !value->object.type->text))
        return fail(r, "only text can be loaded, not %s", kind_of(value));
    value = to_text(r, value);
    return value && spend(r, STEPS_PER_BYTE * value->string.length) ? value : NULL;
}

/* Salt copies what it has loaded, so that a change through an alias does not reach the anchor. */
static struct value *without_sharing(struct render *r, struct value *value, int depth)
{
    if (!descend(r, depth))
        return NULL;
    if (!value_is_container(value))
        return value;
    struct value *copy = value->type == VALUE_MAP ? make_map(r) : make_list(r);
    copy->pos = value->pos;
    for (size_t i = 0; i < value_count(value); i++) {
        const struct value *item = without_sharing(r, value_at(value, i), depth + 1);
        if (value->type == VALUE_MAP ? !store(r, copy, value_key_at(value, i), item) : !append(r, copy, item))
            return NULL;
    }
    return copy;
}

/* The spans say which scalars are secret, and where each was written. */
BUILTIN(filter_load_yaml)
{
    const struct value *source = text_to_load(r, args[0]);
    if (!source)
        return NULL;
    struct text text = text_of(r, source);
    struct value *value;
    if (yaml_read_text(r->arena, &text, YAML_SALT, &value, r->err) >= 0)
        return memchr(text.bytes.data, '&', text.bytes.length) ? without_sharing(r, value, 0) : value;
    if (r->pos.file && r->err->file[0] && (!streq(r->err->file, r->pos.file) || r->err->line != r->pos.line))
        error_append(r->err, "loaded as YAML at %s:%u", r->pos.file, r->pos.line);
    return fail_here(r);
}

BUILTIN(filter_load_text)
{
    return args[0]->type == VALUE_OBJECT ? to_text(r, args[0]) : args[0];
}

const struct builtin yaml_filters[] = {
    { "yaml", filter_yaml, "u|v", { "value", "flow_style" } },
    { "dict_to_sls_yaml_params", filter_sls_params, "m|v", { "value", "flow_style" } },
    { "yaml_encode", filter_yaml_encode, "v", { "data" } },
    { "yaml_dquote", filter_yaml_encode, "t", { "text" } },
    { "yaml_squote", filter_yaml_squote, "t", { "text" } },
    { "load_yaml", filter_load_yaml, "v", { "value" } },
    { "load_text", filter_load_text, "v", { "value" }, READS_SURFACE },
    { 0 },
};
