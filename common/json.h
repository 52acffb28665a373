/* json.h - values from and to JSON. */
#pragma once

#include "common/value.h"

/* Any JSON value, after an optional byte-order mark. Each value's pos is file, which is borrowed, with no line. */
int json_read(struct arena *arena, struct bytes text, const char *file, struct value **out, struct error *err);

/*
 * Adds value to out, on one line or indented, with no final newline. Keys become strings, bytes that are not UTF-8
 * become U+FFFD, and numbers that JSON lacks become null. Secrets are written like any other value.
 */
void json_write(const struct value *value, bool indented, struct buf *out);
