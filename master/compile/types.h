/* types.h - Puppet's type syntax, and the check of a value against a type. */
#pragma once

#include "common/value.h"

struct type;

int type_parse(struct arena *arena, const char *text, const struct type **out, struct error *err);

/* None of the texts quotes a value. */
struct mismatch {
    const struct value *value; /* the innermost one at fault */
    const char *path;          /* to it: "" or "[0]['uid']" */
    const char *expected;      /* its type, as written */
    const char *found;         /* "is a string" */
};

/* value is plain data. Fills in mismatch if it is refused. */
bool type_accepts(struct arena *arena, const struct type *type, const struct value *value, struct mismatch *mismatch);

/* An accepted value, or a copy in which all that the type calls Sensitive is secret. */
struct value *type_conceal(struct arena *arena, const struct type *type, struct value *value);
