/* regex_parts.h - what the files behind regex.h share. */
#pragma once

#include "common/regex.h"

/* Puts pattern in the empty out, in PCRE2's syntax, and adds to flags what the pattern itself turns on. */
int regex_translate(struct bytes pattern, unsigned *flags, struct buf *out, struct error *err);

unsigned regex_group_count(const struct regex *regex);
/* The group's number, or a negative one if there is none. */
int regex_group_named(const struct regex *regex, const char *name);
