/* columns.h - records as a table. No text in them can steer the terminal or pass for a row. */
#pragma once

#include "common/value.h"

/* rows is a list of maps. keys picks the columns and ends with NULL; without it, they are those of the first row. */
void print_columns(const struct value *rows, const char *const *keys);

/* The same as RFC 4180 has it, and with no text that a spreadsheet would take for a formula. */
void print_csv(const struct value *rows, const char *const *keys);
