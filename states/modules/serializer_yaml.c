/* serializer_yaml.c - YAML with PyYAML's choices of style, through the same emitter, libyaml's. */
#include "states/modules/serializers.h"

#include "common/yaml.h"

#include <yaml.h>

static const struct arg_spec options[] = {
    { "indent", ARG_INTEGER, STYLE(indent) },          { "width", ARG_INTEGER, STYLE(width) },
    { "sort_keys", ARG_MAYBE, STYLE(sort_keys) },      { "allow_unicode", ARG_MAYBE, STYLE(allow_unicode) },
    { "default_flow_style", ARG_FLAG, STYLE(flow) },   { "explicit_start", ARG_FLAG, STYLE(explicit_start) },
    { "explicit_end", ARG_FLAG, STYLE(explicit_end) }, { 0 },
};

struct dumper {
    struct arena *arena;
    const struct style *style;
    yaml_emitter_t emitter;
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

/* A foreign string is a date or a huge number of the old file, and stays bare as it was. */
static bool dump_scalar(struct dumper *d, const struct value *value)
{
    AUTO_BUF struct buf spelling = { 0 };
    struct bytes text = value->string;
    bool bare = true;
    if (value->type != VALUE_STRING) {
        yaml_write(value, false, &spelling);
        text = (struct bytes){ spelling.data, spelling.length - strlen("\n") };
    } else {
        bare = value->foreign || yaml_reads_as_text(text, YAML_PYTHON);
    }
    yaml_event_t event;
    return emit(d,
                yaml_scalar_event_initialize(&event, NULL, NULL, (const yaml_char_t *)text.data, (int)text.length, bare,
                                             true, YAML_ANY_SCALAR_STYLE),
                &event);
}

static bool dump_value(struct dumper *d, const struct value *value)
{
    if (!value_is_container(value))
        return dump_scalar(d, value);
    yaml_event_t event;
    bool map = value->type == VALUE_MAP, flow = d->style->flow;
    int started = map ? yaml_mapping_start_event_initialize(&event, NULL, NULL, true,
                                                            flow ? YAML_FLOW_MAPPING_STYLE : YAML_BLOCK_MAPPING_STYLE)
                      : yaml_sequence_start_event_initialize(
                            &event, NULL, NULL, true, flow ? YAML_FLOW_SEQUENCE_STYLE : YAML_BLOCK_SEQUENCE_STYLE);
    if (!emit(d, started, &event))
        return false;
    value = style_order(d->arena, d->style, value);
    for (size_t i = 0; i < value_count(value); i++)
        if ((map && !dump_value(d, value_key_at(value, i))) || !dump_value(d, value_at(value, i)))
            return false;
    return emit(d, map ? yaml_mapping_end_event_initialize(&event) : yaml_sequence_end_event_initialize(&event),
                &event);
}

static int write_yaml(struct arena *arena, const struct value *data, const struct style *style, struct buf *out,
                      struct error *err)
{
    struct dumper d = { arena, style };
    if (!yaml_emitter_initialize(&d.emitter))
        abort();
    yaml_emitter_set_output(&d.emitter, add_to_output, out);
    yaml_emitter_set_unicode(&d.emitter, style->allow_unicode ? style->allow_unicode == MAYBE_YES : style->unicode);
    yaml_emitter_set_indent(&d.emitter, (int)style->indent.value);
    yaml_emitter_set_width(&d.emitter, (int)style->width.value);
    yaml_event_t event;
    bool done =
        emit(&d, yaml_stream_start_event_initialize(&event, YAML_UTF8_ENCODING), &event) &&
        emit(&d, yaml_document_start_event_initialize(&event, NULL, NULL, NULL, !style->explicit_start), &event) &&
        dump_value(&d, data) && emit(&d, yaml_document_end_event_initialize(&event, !style->explicit_end), &event);
    yaml_emitter_delete(&d.emitter);
    return done ? 0 : error_set(err, "the data cannot be written as YAML");
}

static int read_yaml(struct arena *arena, struct bytes text, const char *file, struct value **out, struct error *err)
{
    return yaml_read(arena, text, file, YAML_PYTHON, out, err);
}

const struct serializer yaml_serializer = { "yaml", options, write_yaml, read_yaml };
