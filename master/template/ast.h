/*
 * ast.h - a parsed template.
 *
 * Several tags are spelled with others: a macro is a NODE_SET of a NODE_MACRO, a filter block is a NODE_PRINT of a
 * filtered NODE_CAPTURE, and import_yaml is a NODE_SET of a NODE_MODULE through load_yaml.
 */
#pragma once

#include "master/template/template.h"

enum operation {
    OP_ADD,
    OP_SUBTRACT,
    OP_MULTIPLY,
    OP_DIVIDE,
    OP_FLOOR_DIVIDE,
    OP_MODULO,
    OP_POWER,
    OP_EQUAL,
    OP_NOT_EQUAL,
    OP_LESS,
    OP_LESS_EQUAL,
    OP_GREATER,
    OP_GREATER_EQUAL,
    OP_IN,
    OP_NOT_IN,
};
extern const char *const operation_symbols[];

/* Each kind names the fields that it uses. */
enum node_kind {
    NODE_CONSTANT,   /* value */
    NODE_NAME,       /* value, hash; as a macro's parameter, operand is its default */
    NODE_LIST,       /* items */
    NODE_TUPLE,      /* items */
    NODE_DICT,       /* items, each a NODE_PAIR */
    NODE_ATTRIBUTE,  /* subject.value */
    NODE_ITEM,       /* subject[operand] */
    NODE_SLICE,      /* subject[items], three of them */
    NODE_CALL,       /* subject(items) */
    NODE_FILTER,     /* subject|value(items), with builtin NULL if there is no such filter */
    NODE_TEST,       /* subject is value(items), likewise */
    NODE_NOT,        /* subject */
    NODE_SIGN,       /* operation subject */
    NODE_ARITHMETIC, /* subject operation operand */
    NODE_CONCAT,     /* items */
    NODE_COMPARE,    /* subject, then items, each a NODE_PAIR of operation and operand */
    NODE_AND,        /* subject, operand */
    NODE_OR,         /* subject, operand */
    NODE_CHOICE,     /* subject if condition else otherwise */
    NODE_CAPTURE,    /* what body prints */
    NODE_MACRO,      /* value(items) body, specials */
    NODE_MODULE,     /* the template named by subject, with_context */

    NODE_PAIR,     /* subject: operand */
    NODE_KEYWORD,  /* an argument: value=operand */
    NODE_SPREAD,   /* *operand */
    NODE_KEYWORDS, /* **operand */

    NODE_TEXT,    /* text */
    NODE_PRINT,   /* subject */
    NODE_DO,      /* subject */
    NODE_SET,     /* target = subject, imported */
    NODE_IF,      /* items, each a NODE_PAIR of condition (NULL for else) and body */
    NODE_FOR,     /* target in subject if condition, recursive, body, otherwise */
    NODE_WITH,    /* items, each a NODE_SET; body */
    NODE_INCLUDE, /* subject, with_context, ignore_missing */
    NODE_FROM,    /* subject, a NODE_MODULE; items, each a NODE_KEYWORD of value and target */
    NODE_EXTENDS, /* subject */
    NODE_BLOCK,   /* value, body, scoped, required */
    NODE_PARAM,   /* target = subject, index */
    NODE_BREAK,
    NODE_CONTINUE,
};

/* A macro takes these only if its body names them. */
enum special { USES_VARARGS = 1, USES_KWARGS = 2, USES_CALLER = 4 };

struct builtin;

struct node {
    enum node_kind kind : 8;
    enum operation operation : 8;
    unsigned specials : 3;
    bool with_context : 1, ignore_missing : 1, imported : 1, recursive : 1, scoped : 1, required : 1;
    struct pos pos;
    struct value *value; /* frozen */
    union {
        size_t hash, index;
        struct bytes text;
        const struct builtin *builtin;
    };
    struct node *subject, *operand, *target, *condition, *items, *body, *otherwise;
    struct node *next; /* in a list of items or a body */
};

struct template
{
    const struct node *body;
    struct value *blocks; /* name to an object whose self is the NODE_BLOCK */
    struct template_param *params;
    size_t param_count;
    struct pos final_newline; /* which is not in the body; line 0 if there is none */
    bool plain;
};
