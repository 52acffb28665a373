/* serializers.h - data as the files that Salt's serializers write, so that a file of Salt's is left as it is. */
#pragma once

#include "states/args.h"
#include "states/texts.h"

/* What serializer_opts, deserializer_opts and the function's own arguments say. All may be zero. */
struct style {
    struct number indent, width;
    enum maybe sort_keys, ensure_ascii, allow_unicode, strict;
    bool flow, explicit_start, explicit_end, allow_no_value, quoting;
    enum maybe keep_quotes;
    const struct value *separators;
    const char *separator, *line_ending, *encoding;
    const struct value *given; /* the options as a map, for those that mean something as null */
    bool unicode;              /* what ensure_ascii and allow_unicode fall back on */
};

struct serializer {
    const char *name;
    const struct arg_spec *options, *read_options; /* these fill a struct style, and may be NULL */
    int (*write)(struct arena *arena, const struct value *data, const struct style *style, struct buf *out,
                 struct error *err);
    /* NULL if a file cannot be read back. An error has the line, if that is known, and quotes no text. */
    int (*read)(struct arena *arena, struct bytes text, const struct style *style, struct value **out,
                struct error *err);
    bool sorts;  /* write gets maps in the order of their keys, unless sort_keys is false */
    bool binary; /* it has no encoding */
};

extern const struct serializer yaml_serializer, yamlex_serializer, json_serializer, toml_serializer,
    configparser_serializer, keyvalue_serializer, python_serializer, plist_serializer, msgpack_serializer;

#define STYLE(name) offsetof(struct style, name)
#define STYLE_MAX_INDENT 64
#define AT_LINE(number) ((struct pos){ "", (uint32_t)(number) })

/* In serializer_toml_read.c. A date or a time is a foreign string. */
int toml_read(struct arena *arena, struct bytes text, const struct style *style, struct value **out, struct error *err);
#define TOML_BARE_KEY LETTERS DIGITS "_-"
