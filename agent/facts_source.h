/* facts_source.h - what the files that gather facts share. Each gatherer adds its keys to one map. */
#pragma once

#include "common/value.h"

#include <sys/utsname.h>

struct host;

struct fact_source {
    struct arena *arena;
    const struct host *root; /* NULL for the whole machine */
    struct utsname kernel;
};

/* The text of the file below the root if it is there, else of the host's, else "". The caller may cut it up. */
char *fact_file(const struct fact_source *source, const char *path);
/* The same, without falling back to the host's. */
char *fact_own_file(const struct fact_source *source, const char *path);

/* The trimmed rest of the first line that starts with key, blanks and separator; or NULL. */
char *fact_field(struct arena *arena, const char *text, const char *key, char separator);

/* Adds an empty map under key, and returns it. */
struct value *fact_group(struct arena *arena, struct value *parent, const char *key);
/* Facter leaves out what it does not know, so this does nothing for NULL or "". */
void fact_set(struct value *map, const char *key, const char *text);

void facts_add_os(const struct fact_source *source, struct value *facts);
void facts_add_networking(const struct fact_source *source, struct value *facts);
