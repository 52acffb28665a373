/* lexer.h - cuts a template into tokens, applying Jinja's whitespace control and dropping comments. */
#pragma once

#include "common/arena.h"
#include "common/error.h"

enum token_kind {
    TOKEN_END,
    TOKEN_TEXT,
    TOKEN_PRINT_OPEN,
    TOKEN_PRINT_CLOSE,
    TOKEN_TAG_OPEN,
    TOKEN_TAG_CLOSE,
    TOKEN_NAME,
    TOKEN_STRING, /* with its quotes and escapes */
    TOKEN_INTEGER,
    TOKEN_FLOAT,
    TOKEN_OPERATOR,
    TOKEN_TYPE, /* of a parameter */
    TOKEN_DOC,  /* the comment on the line of a parameter */
};

struct token {
    enum token_kind kind;
    struct pos pos;
    struct bytes text;
};

/* source has no carriage returns. The last token is TOKEN_END. */
int tokenize(struct arena *arena, const char *file, struct bytes source, const struct token **out, struct error *err);
