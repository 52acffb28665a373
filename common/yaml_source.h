/* yaml_source.h - libyaml's marks as places in the source, and its complaints as causes. For yaml.c only. */
#pragma once

#include "common/text.h"

#include <yaml.h>

/* Start with { text, .offset = the bytes before what libyaml reads }. Marks that mostly rise cost one pass in all. */
struct yaml_source {
    const struct text *text;
    size_t offset, index; /* the last mark, in bytes and in libyaml's characters */
    size_t span;          /* the last position: its span, its offset and itself */
    size_t pos_offset;
    struct pos pos;
};

size_t yaml_source_offset(struct yaml_source *source, yaml_mark_t mark);
struct pos yaml_source_pos(struct yaml_source *source, size_t offset);

/* Fills err from a parser that failed. */
void yaml_source_explain(struct yaml_source *source, const yaml_parser_t *parser, struct error *err);

/* Whether unquoted text has a no-break space for its indent, or for the space after "key:" or "-". */
bool yaml_source_misspaced(const char *text);
#define YAML_MISSPACED "a no-break space (U+00A0) stands where YAML needs a plain one"
