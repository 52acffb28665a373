/* dump_yaml.c - PyYAML's choices of style, through the same emitter, libyaml's. */
#include "common/dump.h"

#include "common/yaml.h"

#include <yaml.h>

struct dumper {
    const struct yaml_style *style;
    yaml_emitter_t emitter;
    bool stopped;
};

static int add_to_output(void *out, unsigned char *data, size_t length)
{
    buf_add(out, data, length);
    return 1;
}

static bool emit(struct dumper *d, int initialized, yaml_event_t *event)
{
    return initialized && yaml_emitter_emit(&d->emitter, event);
}

/* A foreign string is a date or a huge number that was read from YAML, and stays bare as it was. */
static bool dump_scalar(struct dumper *d, const struct value *value, const char *spelling)
{
    AUTO_BUF struct buf written = { 0 };
    struct bytes text = spelling ? bytes_of(spelling) : value->string;
    bool bare = value->type != VALUE_STRING || value->foreign || yaml_reads_as_text(text, YAML_PYTHON);
    if (!spelling && value->type != VALUE_STRING) {
        yaml_write(value, false, &written);
        text = (struct bytes){ written.data, written.length - strlen("\n") };
    }
    yaml_event_t event;
    yaml_scalar_style_t style = d->style->double_quote ? YAML_DOUBLE_QUOTED_SCALAR_STYLE : YAML_ANY_SCALAR_STYLE;
    return emit(d,
                yaml_scalar_event_initialize(&event, NULL, NULL, (const yaml_char_t *)text.data, (int)text.length, bare,
                                             true, style),
                &event);
}

static bool is_flow(enum yaml_layout layout, const struct value *container)
{
    if (layout == LAYOUT_FLOW_LEAVES)
        FOR_EACH_ITEM(item, container)
            if (value_is_container(item))
                return false;
    return layout != LAYOUT_BLOCK;
}

static bool dump_value(struct dumper *d, const struct value *value, int depth)
{
    struct dump_node node = { 0 };
    d->stopped = d->style->visit && !d->style->visit(d->style->context, value, depth, &node);
    if (d->stopped)
        return false;
    if (!value_is_container(value))
        return dump_scalar(d, value, node.spelling);
    yaml_event_t event;
    const yaml_char_t *anchor = (const yaml_char_t *)node.anchor;
    if (node.alias)
        return emit(d, yaml_alias_event_initialize(&event, anchor), &event);
    bool map = value->type == VALUE_MAP, flow = is_flow(d->style->layout, value);
    int started = map ? yaml_mapping_start_event_initialize(&event, anchor, NULL, true,
                                                            flow ? YAML_FLOW_MAPPING_STYLE : YAML_BLOCK_MAPPING_STYLE)
                      : yaml_sequence_start_event_initialize(
                            &event, anchor, NULL, true, flow ? YAML_FLOW_SEQUENCE_STYLE : YAML_BLOCK_SEQUENCE_STYLE);
    if (!emit(d, started, &event))
        return false;
    for (size_t i = 0; i < value_count(value); i++)
        if ((map && !dump_value(d, value_key_at(value, dump_index(&node, i)), depth + 1)) ||
            !dump_value(d, value_at(value, dump_index(&node, i)), depth + 1))
            return false;
    return emit(d, map ? yaml_mapping_end_event_initialize(&event) : yaml_sequence_end_event_initialize(&event),
                &event);
}

int yaml_dump(const struct yaml_style *style, const struct value *value, struct buf *out)
{
    struct dumper d = { style };
    if (!yaml_emitter_initialize(&d.emitter))
        abort();
    yaml_emitter_set_output(&d.emitter, add_to_output, out);
    yaml_emitter_set_unicode(&d.emitter, style->unicode);
    yaml_emitter_set_indent(&d.emitter, style->indent);
    yaml_emitter_set_width(&d.emitter, style->width);
    yaml_event_t event;
    bool done =
        emit(&d, yaml_stream_start_event_initialize(&event, YAML_UTF8_ENCODING), &event) &&
        emit(&d, yaml_document_start_event_initialize(&event, NULL, NULL, NULL, !style->explicit_start), &event) &&
        dump_value(&d, value, 0) && emit(&d, yaml_document_end_event_initialize(&event, !style->explicit_end), &event);
    yaml_emitter_delete(&d.emitter);
    return done ? 1 : d.stopped ? 0 : -1;
}
