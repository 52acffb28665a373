/* parser.h - what the parts of the parser share. A function that fails fills p->err and returns NULL or false. */
#pragma once

#include "master/template/ast.h"
#include "master/template/lexer.h"

struct parser {
    struct arena *arena;
    struct error *err;
    struct template *template;
    const struct token *token;
    const struct token *opening; /* the {{ or {% being read */
    int nesting;
    bool in_loop, in_frame;     /* a frame is any body that has variables of its own */
    unsigned specials;          /* named since the innermost macro began */
    const struct node *unknown; /* the first unknown filter or test that no condition guards */
};

#define parse_fail(p, pos, ...) (error_fill((p)->err, ERROR_SYNTAX, pos, __VA_ARGS__), NULL)

/* Tokens. word is a name or an operator. */
bool token_is(const struct token *token, const char *word);
bool skip_word(struct parser *p, const char *word);
bool expect_word(struct parser *p, const char *word);
void *unexpected(struct parser *p, const char *wanted);
bool nest(struct parser *p); /* undone by p->nesting-- */

struct node *node_new(struct parser *p, enum node_kind kind, struct pos pos);
/* Puts node at *tail, the end of a list, and returns the new end. */
struct node **node_link(struct node **tail, struct node *node);
struct value *constant(struct value *value, struct pos pos);

/* The flag of enum special for a variable of that name, or 0. */
unsigned special_named(const struct value *name);

/* parse_literal.c */
struct node *parse_string(struct parser *p);
struct node *parse_number(struct parser *p);

/* parse_expression.c */
struct node *parse_name(struct parser *p);
struct node *parse_expression(struct parser *p);
struct node *parse_or(struct parser *p); /* an expression without an inline if */
/* One element, or several with commas between them as a NODE_TUPLE. */
struct node *parse_tuple(struct parser *p, struct node *(*parse_element)(struct parser *p));
/* name(arguments), applied to subject. */
struct node *parse_filter(struct parser *p, struct node *subject);

/* parse_statement.c. Stops at the end, or at the name of a tag that ends a body. */
bool parse_statements(struct parser *p, struct node **body);
