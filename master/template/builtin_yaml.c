/* builtin_yaml.c - YAML as Salt writes it: PyYAML's choices of style, through the same emitter, libyaml's. */
#include "master/template/builtin.h"

#include "common/regex.h"
#include "common/yaml.h"

#include <math.h>
#include <yaml.h>

enum { STEPS_PER_EVENT = 16 };

/* A list or map that occurs twice gets an anchor. */
struct sighting {
    const struct container *container; /* its address is the key */
    const char *anchor;
    bool written;
};

enum layout { LAYOUT_BLOCK, LAYOUT_FLOW, LAYOUT_FLOW_LEAVES };

struct dumper {
    struct render *r;
    yaml_emitter_t emitter;
    struct buf out;
    struct table sightings;
    int anchors;
    enum layout layout;
    bool double_quote;
};

static void dumper_free(struct dumper *d)
{
    yaml_emitter_delete(&d->emitter);
    buf_free(&d->out);
    table_free(&d->sightings);
}

static int add_to_output(void *out, unsigned char *data, size_t length)
{
    put(out, (struct bytes){ (const char *)data, length });
    return 1;
}

static bool emit(struct dumper *d, bool initialized, yaml_event_t *event)
{
    if (!initialized || !yaml_emitter_emit(&d->emitter, event))
        return fail(d->r, "YAML cannot hold text that is not UTF-8");
    return spend(d->r, STEPS_PER_EVENT) && check_length(d->r, d->out.length);
}

/* Whether YAML 1.1 would read it as something other than a string. */
static int looks_typed(struct render *r, struct bytes text)
{
    static const char *const words[] = { "",      "~",  "<<", "=",  "null", "Null", "NULL", "yes",   "Yes",
                                         "YES",   "no", "No", "NO", "true", "True", "TRUE", "false", "False",
                                         "FALSE", "on", "On", "ON", "off",  "Off",  "OFF" };
    static const char numbers_and_dates[] =
        "[-+]?(?:0b[01_]+|0[0-7_]*|0x[0-9a-fA-F_]+|[1-9][0-9_]*(?::[0-5]?[0-9])*)"
        "|(?:[-+]?[0-9][0-9_]*\\.[0-9_]*|\\.[0-9][0-9_]*)(?:[eE][-+][0-9]+)?"
        "|[-+]?[0-9][0-9_]*(?::[0-5]?[0-9])+\\.[0-9_]*|[-+]?\\.(?:inf|Inf|INF)|\\.(?:nan|NaN|NAN)"
        "|\\d{4}-\\d\\d-\\d\\d"
        "|\\d{4}-\\d\\d?-\\d\\d?(?:[Tt]|[ \\t]+)\\d\\d?:\\d\\d:\\d\\d(?:\\.\\d*)?(?:[ "
        "\\t]*(?:Z|[-+]\\d\\d?(?::\\d\\d)?))?";
    for (size_t i = 0; text.length <= strlen("false") && i < COUNT(words); i++)
        if (bytes_equal(text, bytes_of(words[i])))
            return 1;
    if (!strchr("0123456789+-.", *text.data))
        return 0;
    const struct regex *regex = cached_regex(r, bytes_of(numbers_and_dates), REGEX_WHOLE | REGEX_ASCII);
    return regex ? next_match(r, regex, text, &(struct regex_match){ 0 }) : -1;
}

static bool spell_scalar(struct render *r, const struct value *value, struct buf *out)
{
    if (value->type == VALUE_NULL || value->type == VALUE_BOOL) {
        buf_add_text(out, value->type == VALUE_NULL ? "null" : value->boolean ? "true" : "false");
        return true;
    }
    if (value->type == VALUE_FLOAT && !isfinite(value->real)) {
        buf_add_text(out, isnan(value->real) ? ".nan" : value->real < 0 ? "-.inf" : ".inf");
        return true;
    }
    if (is_undefined(value)) { /* Salt's spelling of what it cannot write */
        buf_add_text(out, "NULL");
        return true;
    }
    if (!is_number(value))
        return fail(r, "YAML has no place for %s here", kind_of(value));
    AUTO_BUF struct buf number = { 0 };
    if (!print_repr(r, value, &number))
        return false;
    const char *text = buf_text(&number), *exponent = strchr(text, '.') ? NULL : strchr(text, 'e');
    if (exponent) /* YAML 1.1 has no float without a point */
        buf_printf(out, "%.*s.0", (int)(exponent - text), text);
    buf_add_text(out, exponent ? exponent : text);
    return true;
}

static bool dump_scalar(struct dumper *d, const struct value *value)
{
    AUTO_BUF struct buf spelling = { 0 };
    bool string = value->type == VALUE_STRING;
    int typed = string ? looks_typed(d->r, value->string) : spell_scalar(d->r, value, &spelling) ? 0 : -1;
    struct bytes text = string ? value->string : buf_bytes(&spelling);
    if (typed < 0 || !spend(d->r, text.length))
        return false;
    yaml_event_t event;
    yaml_scalar_style_t style = d->double_quote ? YAML_DOUBLE_QUOTED_SCALAR_STYLE : YAML_ANY_SCALAR_STYLE;
    return emit(d,
                yaml_scalar_event_initialize(&event, NULL, NULL, (const yaml_char_t *)text.data, (int)text.length,
                                             !typed, true, style),
                &event);
}

/* As in PyYAML, keys that cannot be sorted stay as they are. NULL stands for that order. */
static const struct value *order_of_keys(struct dumper *d, const struct value *value)
{
    return value->type == VALUE_MAP && !value->ordered && value_count(value) > 1 ? key_order(d->r, value) : NULL;
}

static size_t index_in(const struct value *order, size_t i)
{
    return order ? (size_t)value_at(order, i)->integer : i;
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
    const struct value *order = order_of_keys(d, value);
    for (size_t i = 0; i < value_count(value); i++)
        find_repeats(d, value_at(value, index_in(order, i)));
}

static bool is_flow(const struct dumper *d, const struct value *container)
{
    if (d->layout == LAYOUT_FLOW_LEAVES)
        FOR_EACH_ITEM(item, container)
            if (value_is_container(item))
                return false;
    return d->layout != LAYOUT_BLOCK;
}

static bool dump_value(struct dumper *d, const struct value *value)
{
    if (!value_is_container(value))
        return dump_scalar(d, value);
    yaml_event_t event;
    struct sighting *sighting = table_get(&d->sightings, BYTES(value->container));
    const yaml_char_t *anchor = sighting ? (const yaml_char_t *)sighting->anchor : NULL;
    if (anchor && sighting->written)
        return emit(d, yaml_alias_event_initialize(&event, anchor), &event);
    if (sighting)
        sighting->written = true;
    bool map = value->type == VALUE_MAP, flow = is_flow(d, value);
    bool started = map ? yaml_mapping_start_event_initialize(&event, anchor, NULL, true,
                                                             flow ? YAML_FLOW_MAPPING_STYLE : YAML_BLOCK_MAPPING_STYLE)
                       : yaml_sequence_start_event_initialize(
                             &event, anchor, NULL, true, flow ? YAML_FLOW_SEQUENCE_STYLE : YAML_BLOCK_SEQUENCE_STYLE);
    if (!emit(d, started, &event))
        return false;
    const struct value *order = order_of_keys(d, value);
    for (size_t i = 0; i < value_count(value); i++)
        if ((map && !dump_value(d, value_key_at(value, index_in(order, i)))) ||
            !dump_value(d, value_at(value, index_in(order, i))))
            return false;
    return emit(d, map ? yaml_mapping_end_event_initialize(&event) : yaml_sequence_end_event_initialize(&event),
                &event);
}

static struct value *dump(struct dumper settings, const struct value *value)
{
    AUTO(dumper_free) struct dumper d = settings;
    if (!yaml_emitter_initialize(&d.emitter))
        abort();
    yaml_emitter_set_output(&d.emitter, add_to_output, &d.out);
    yaml_emitter_set_unicode(&d.emitter, !d.double_quote);
    yaml_emitter_set_width(&d.emitter, d.double_quote ? -1 : 80);
    find_repeats(&d, value);
    yaml_event_t event;
    if (!emit(&d, yaml_stream_start_event_initialize(&event, YAML_UTF8_ENCODING), &event) ||
        !emit(&d, yaml_document_start_event_initialize(&event, NULL, NULL, NULL, true), &event) ||
        !dump_value(&d, value) || !emit(&d, yaml_document_end_event_initialize(&event, true), &event))
        return NULL;
    return make_string(d.r, trim_left(trim_right(buf_bytes(&d.out))));
}

static enum layout layout_of(const struct value *flow_style, enum layout fallback)
{
    return !flow_style                      ? fallback
           : flow_style->type == VALUE_NULL ? LAYOUT_FLOW_LEAVES
           : template_truth(flow_style)     ? LAYOUT_FLOW
                                            : LAYOUT_BLOCK;
}

BUILTIN(filter_yaml)
{
    return dump((struct dumper){ r, .layout = layout_of(args[1], LAYOUT_FLOW) }, args[0]);
}

BUILTIN(filter_sls_params)
{
    struct value *list = make_list(r);
    FOR_EACH_ENTRY(key, item, args[0]) {
        struct value *entry = make_map(r);
        if (!store(r, entry, key, item) || !append(r, list, entry))
            return NULL;
    }
    return dump((struct dumper){ r, .layout = layout_of(args[1], LAYOUT_BLOCK) }, list);
}

BUILTIN(filter_yaml_encode)
{
    if (value_is_container(args[0]))
        return fail(r, "yaml_encode takes one scalar; use |yaml for %s", kind_of(args[0]));
    return dump((struct dumper){ r, .double_quote = args[0]->type == VALUE_STRING }, args[0]);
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
