/* columns.h - records as an aligned table, for people. No text in them can steer the terminal or start a line. */
#pragma once

#include "common/value.h"

/* rows is a list of maps. keys picks the columns and ends with NULL; without it, they are those of the first row. */
void print_columns(const struct value *rows, const char *const *keys);
