/* serializers.h - data as the files that Salt's serializers write, so that a file of Salt's is left as it is. */
#pragma once

#include "states/args.h"

/* What serializer_opts and the function's own arguments say. All may be zero. */
struct style {
    struct number indent, width;
    enum maybe sort_keys, ensure_ascii, allow_unicode;
    bool flow, explicit_start, explicit_end;
    const struct value *separators;
    bool unicode; /* what ensure_ascii and allow_unicode fall back on */
};

struct serializer {
    const char *name;
    const struct arg_spec *options; /* fills a struct style */
    int (*write)(struct arena *arena, const struct value *data, const struct style *style, struct buf *out,
                 struct error *err);
    /* NULL if a file cannot be read back. */
    int (*read)(struct arena *arena, struct bytes text, const char *file, struct value **out, struct error *err);
};

extern const struct serializer json_serializer, yaml_serializer, toml_serializer, configparser_serializer;

#define STYLE(name) offsetof(struct style, name)
#define STYLE_MAX_INDENT 64

/* A map in the order that style asks for; anything else as it is. Keys of mixed kinds keep their order. */
const struct value *style_order(struct arena *arena, const struct style *style, const struct value *value);

/* In double quotes, with JSON's escapes. */
void add_quoted(struct buf *out, struct bytes text, bool ascii);
