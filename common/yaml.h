/* yaml.h - values from YAML, with the scalar rules of Puppet or of Salt. */
#pragma once

#include "common/text.h"
#include "common/value.h"

enum yaml_dialect {
    YAML_HIERA,  /* Ruby's Psych: 0644 is octal, and the last of two equal keys wins */
    YAML_SALT,   /* PyYAML with Salt's changes: 0644 is decimal, and a repeated key is an error */
    YAML_PYTHON, /* PyYAML itself, for other programs' files: 0644 is octal, and a date is a foreign string */
};

/* Whether text, with a NUL after it, would be read as a string without quotes around it. */
bool yaml_reads_as_text(struct bytes text, enum yaml_dialect dialect);

/*
 * Reads a file's document; an empty one is null. Every value and key gets a position in file, which is borrowed.
 * An alias shares its anchor's value. Errors are ERROR_SYNTAX and quote none of the text.
 */
int yaml_read(struct arena *arena, struct bytes text, const char *file, enum yaml_dialect dialect, struct value **out,
              struct error *err);

/* The same for rendered text: positions are those of the template, and a scalar that touches a secret is secret. */
int yaml_read_text(struct arena *arena, const struct text *text, enum yaml_dialect dialect, struct value **out,
                   struct error *err);

/*
 * Adds value as block YAML for people, which either dialect reads back as it was. With places, each leaf's file and
 * line follow it in a comment. Secrets are written like any other value.
 */
void yaml_write(const struct value *value, bool places, struct buf *out);
