/* dump.h - the database as it was at one moment, copied while the master goes on writing. */
#pragma once

#include "common/error.h"

struct dump;

/* Fixes the moment, which is quick. One thread at a time may use the result. */
int dump_begin(const char *state_dir, struct dump **out, struct error *err);
void dump_free(struct dump **dump);

/* Makes the same database file in the directory at path. */
int dump_save(struct dump *dump, const char *path, struct error *err);
