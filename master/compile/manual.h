/* manual.h - what a class says of itself, read from its text without rendering it. */
#pragma once

#include "master/compile/files.h"

struct manual {
    const char *name; /* with "::", as data keys spell it */
    const struct tree_file *file;
    const char *comment; /* the one that the file starts with, or "" */
    const struct template_param *params;
    size_t param_count;
};

/* If the class does not parse it fails, but fills in all except the parameters. */
int manual_read(struct arena *arena, struct files *files, const struct class_file *class, struct manual *out,
                struct error *err);

bool param_is_sensitive(const struct template_param *param);

/* Whether its type is Unsupported: the class knows the name, and cannot honour it. */
bool param_is_unsupported(const struct template_param *param);

/* Whether key, as in "app::password", sets a parameter that is Sensitive in whole or in part. */
bool manual_key_is_sensitive(struct arena *arena, struct files *files, const char *key);
