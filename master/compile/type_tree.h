/* type_tree.h - a parsed type, shared by type_parse.c and type_check.c only. */
#pragma once

#include "common/regex.h"
#include "master/compile/types.h"

enum type_kind {
    TYPE_ANY,
    TYPE_UNDEF,
    TYPE_BOOLEAN,
    TYPE_INTEGER,
    TYPE_FLOAT,
    TYPE_NUMERIC,
    TYPE_STRING,
    TYPE_SCALAR,
    TYPE_ENUM,
    TYPE_PATTERN,
    TYPE_ADDRESS,
    TYPE_OPTIONAL,
    TYPE_NOT_UNDEF,
    TYPE_SENSITIVE,
    TYPE_VARIANT,
    TYPE_ARRAY,
    TYPE_TUPLE,
    TYPE_HASH,
    TYPE_STRUCT,
};

/* What a TYPE_ADDRESS allows. */
enum { ADDRESS_V4 = 1 << 0, ADDRESS_V6 = 1 << 1, ADDRESS_BARE = 1 << 2, ADDRESS_PREFIXED = 1 << 3 };

/* One argument of a type: a type, a word of an Enum, a pattern, or a key of a Struct with its type. */
struct member {
    const struct type *type;
    const char *word;
    const struct regex *regex;
    bool optional, required; /* of a key: Optional['key'] and NotUndef['key'] */
};

struct type {
    enum type_kind kind;
    const char *text; /* as written */
    struct member *members;
    size_t count;
    long double min, max; /* of a number or a size; wide enough for any integer */
    unsigned address;
    bool sensitive; /* it is, or holds, a Sensitive */
};
