/*
 * ini_text.h - changes to the lines of an INI file, which leave all other lines as they are.
 *
 * A section may come in several parts. A NULL section is what is above all others.
 */
#pragma once

#include "states/modules/lines.h"

struct ini {
    struct lines *lines;
    const char *separator;
};

bool ini_has_section(const struct ini *ini, const char *section);
void ini_add_section(const struct ini *ini, const char *section);
void ini_remove_section(const struct ini *ini, const char *section);

/* Why such an option would not be read back as it was set, or NULL. */
const char *ini_refusal(const struct ini *ini, const char *key, const char *value);
void ini_set_option(const struct ini *ini, const char *section, const char *key, struct bytes value);
/* Removes the options that are listed in keys, or else those with a value that are not. */
void ini_remove_options(const struct ini *ini, const char *section, const struct value *keys, bool listed);
