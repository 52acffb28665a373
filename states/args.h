/*
 * args.h - a state function's arguments, from one table that checks them, fills a struct and documents them.
 *
 * A null argument counts as absent and leaves its field zero. No error here quotes a value, which may be secret.
 */
#pragma once

#include "common/value.h"

enum arg_type {
    ARG_TEXT,     /* const char *: a string or a number */
    ARG_PATH,     /* const char *: absolute */
    ARG_WORD,     /* const char *: the name of an account, package or unit, safe as a program's operand */
    ARG_FIELD,    /* const char *: no colon or newline, as in /etc/passwd */
    ARG_COMMAND,  /* const char *: for the shell, so that YAML's true and false are commands too */
    ARG_FLAG,     /* bool */
    ARG_MAYBE,    /* enum maybe */
    ARG_INTEGER,  /* struct number */
    ARG_ID,       /* struct number: a uid or gid */
    ARG_MODE,     /* struct number: 640, 0640 and '0640' are all octal */
    ARG_SECONDS,  /* struct number, in milliseconds */
    ARG_PAIRS,    /* const struct value *: a map from strings to strings or null, written so or as a list of entries */
    ARG_ANY,      /* const struct value *, for the module to look into */
    ARG_COMPILED, /* no field: the compiler consumes it */
    ARG_REFUSED,  /* no field: Salt has it and Reeve does not, so anything but false is an error. help says why */
    ARG_GROUP,    /* the table in .group, whose offsets count from .offset. The name is "" */
};

enum arg_flags {
    ARG_REQUIRED = 1 << 0,
    ARG_LIST = 1 << 1, /* of a type that gives a string: the field is a list of them. One alone is a list of one */
    ARG_DEFAULT_ON = 1 << 2, /* of a flag: true unless it is set */
    ARG_WITHHELD = 1 << 3,   /* shown only on request, even where no secret reached it */
};

enum maybe { MAYBE_UNSET, MAYBE_NO, MAYBE_YES };

struct number {
    bool set;
    int64_t value;
};

/* A table ends with { 0 }. Two rows may share a field, to give an argument a second name. */
struct arg_spec {
    const char *name;
    enum arg_type type;
    size_t offset;
    const char *help;
    unsigned flags;
    const char *choices; /* of ARG_TEXT: the words that it may be, with ", " between them; false or '' is none */
    const struct arg_spec *group;
};

/* The name of an ARG_ANY row that gets a map of the arguments which no other row has. */
#define OTHER_ARGS "..."

const struct arg_spec *args_find(const struct arg_spec *table, const char *name);

struct suggestion;
void args_suggest(const struct arg_spec *table, struct suggestion *suggestion);

/* Fills the zeroed struct at out from the map given, whose other keys it ignores. An error has the value's place. */
int args_bind(struct arena *arena, const struct arg_spec *table, const struct value *given, void *out,
              struct error *err);

/* A string as it is, or a number as Python prints it. NULL for anything else, and for a string that holds a NUL. */
const char *arg_text(struct arena *arena, const struct value *value);

/* The same, but YAML's booleans give True and False, as they do in Salt. */
const char *scalar_text(struct arena *arena, const struct value *value);
/* The same, and None for null. */
const char *python_str(struct arena *arena, const struct value *value);

/* For an ARG_ANY, which may be NULL, and may be neither. */
static inline bool arg_is_true(const struct value *value)
{
    return value_is(value, VALUE_BOOL) && value->boolean;
}

static inline bool arg_is_false(const struct value *value)
{
    return value_is(value, VALUE_BOOL) && !value->boolean;
}

/* A list or NULL as it is, and anything else as a list of one. */
const struct value *arg_items(struct arena *arena, const struct value *value);

/* What 1, true, yes, on and their opposites mean. Unset for any other text, and for NULL. */
enum maybe text_truth(const char *text);

/* What a value of the type must be, as in "an integer". NULL if the table does not say. */
const char *arg_expected(enum arg_type type);

/* Whether text would do as an ARG_WORD. */
bool arg_is_word(const char *text);

/* Whether list, an ARG_LIST field that may be NULL, holds text. */
bool arg_lists(const struct value *list, const char *text);
