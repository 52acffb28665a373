/* sls.h - one class, rendered for a node and read into declarations, as Salt reads an SLS file. */
#pragma once

#include "master/compile/cache.h"
#include "master/compile/files.h"

/* One state module under one id. */
struct declaration {
    const struct value *id;   /* a string */
    const char *module;       /* "file" */
    const char *function;     /* "managed"; NULL in an extension that keeps the function */
    const struct value *args; /* a map, with name and names if they were given */
    struct pos pos;
    bool secret_words; /* a secret reached the module or the function */
};

/* Those of one id stand together. */
struct declarations {
    struct declaration *items;
    size_t count;
};

struct exclusion {
    bool by_id; /* else by a glob over class names */
    const char *text;
};

struct sls {
    const char *name;             /* dotted */
    const struct value *includes; /* absolute names or globs, each with its position */
    struct declarations declarations, extensions;
    struct exclusion *exclusions;
    size_t exclusion_count;
    const struct value *params;     /* a map from name to value */
    const struct value *unhonoured; /* as the settings of struct lacks; or NULL */
    bool inherits;                  /* a declaration or an extension has use or use_in */
};

/* The entry's result is a struct sls. It lasts until the compile ends. */
int sls_get(struct subject *subject, const struct class_file *class, const struct entry **out, struct error *err);

/* Fills in what the frozen document says. Results go in arena. */
int sls_read(struct subject *subject, struct arena *arena, const struct class_file *class, const struct value *document,
             struct sls *sls, struct error *err);

/* Whether an extension adds to this argument instead of replacing it. As in Salt, use and the _in forms are none. */
bool is_requisite(const char *argument);

/* Sets an argument. With adds_up, a list goes after the list that is there already. */
void argument_put(struct arena *arena, struct value *args, const struct value *key, const struct value *value,
                  bool adds_up);

/* A string for a message. */
static inline const char *shown(const struct value *string)
{
    return string->secret ? WITHHELD : value_text(string);
}
