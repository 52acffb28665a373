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
/* Nor do these fall back. The first gives a file's first line, trimmed; the last the names in a directory, or NULL. */
char *fact_own_line(const struct fact_source *source, const char *path);
bool fact_own_exists(const struct fact_source *source, const char *path);
const struct value *fact_own_list(const struct fact_source *source, const char *path);

/* Cuts the blanks off both ends, in place. */
char *fact_trim(char *text);

/* The trimmed rest of the first line that starts with key, blanks and separator; or NULL. */
char *fact_field(struct arena *arena, const char *text, const char *key, char separator);

/* The map under key, which is added if it is missing. */
struct value *fact_group(struct arena *arena, struct value *parent, const char *key);
/* Facter leaves out what it does not know, so this does nothing for NULL or "". */
void fact_set(struct value *map, const char *key, const char *text);
/* Sets key to a text such as "1.50 GiB", and key_bytes to the number. */
void fact_set_size(struct arena *arena, struct value *map, const char *key, int64_t bytes);

void facts_add_os(const struct fact_source *source, struct value *facts);
void facts_add_networking(const struct fact_source *source, struct value *facts);
void facts_add_machine(const struct fact_source *source, struct value *facts);
int facts_add_site(struct arena *arena, const struct host *host, struct value *facts, struct error *err);
