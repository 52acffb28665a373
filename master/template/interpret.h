/* interpret.h - walking the tree: variables, expressions, statements, and templates that use others. */
#pragma once

#include "master/template/render.h"

struct binding {
    const struct value *name;
    size_t hash;
    struct value *value;
    bool imported; /* and so not exported again */
};

struct page;

struct scope {
    const struct scope *parent;
    struct page *page;
    const char *file; /* the name of the template whose code runs here */
    struct binding *bindings;
    size_t count;
};

/* scope.c */
struct scope *scope_new(struct render *r, const struct scope *parent);
/* The variables that scope sees now, whatever happens to them later. */
struct scope *scope_snapshot(struct render *r, const struct scope *scope);
const struct binding *scope_find(struct render *r, const struct scope *scope, const struct value *name, size_t hash);
void scope_set(struct render *r, struct scope *scope, struct binding binding);
void scope_set_named(struct render *r, struct scope *scope, const struct value *name, struct value *value);
struct value *scope_lookup(struct render *r, const struct scope *scope, const struct node *name);
/* Binds a name, unpacks into a tuple of them, or sets an attribute of a namespace. Accepts a NULL value. */
bool assign(struct render *r, struct scope *scope, const struct node *target, struct value *value);

/* A name that the engine binds by itself. */
#define STATIC_NAME(text)                                                                                              \
    {                                                                                                                  \
        .type = VALUE_STRING, .frozen = true, .string = { text, sizeof(text) - 1 }                                     \
    }

/* evaluate.c */
struct value *evaluate(struct render *r, struct scope *scope, const struct node *node);
int evaluate_truth(struct render *r, struct scope *scope, const struct node *node);

/* execute.c */
enum flow { FLOW_FAILED, FLOW_NEXT, FLOW_BREAK, FLOW_CONTINUE };
enum flow execute(struct render *r, struct scope *scope, const struct node *body);
struct value *capture(struct render *r, struct scope *scope, const struct node *body, struct pos pos);

/* loop.c */
enum flow execute_for(struct render *r, struct scope *scope, const struct node *node);

/* macro.c */
struct value *evaluate_macro(struct render *r, struct scope *scope, const struct node *node);

/* page.c: a template together with those that it extends. Returns the top-level variables. */
struct scope *page_render(struct render *r, const struct template *template, const char *name,
                          const struct scope *context);
enum flow execute_extends(struct render *r, struct scope *scope, const struct node *node);
enum flow execute_block(struct render *r, struct scope *scope, const struct node *node);
struct value *page_self(struct render *r, const struct scope *scope);

/* import.c */
struct source {
    const struct template *template; /* NULL if there is none */
    const char *name;
};
/* Finds the template that node->subject names, or the first of several. */
bool find_source(struct render *r, struct scope *scope, const struct node *node, struct source *out);
struct value *evaluate_module(struct render *r, struct scope *scope, const struct node *node);
enum flow execute_include(struct render *r, struct scope *scope, const struct node *node);
enum flow execute_from(struct render *r, struct scope *scope, const struct node *node);
/* tplfile, tpldir or tpldot for a template; NULL for any other name. */
struct value *location_variable(struct render *r, const char *file, const char *name);

static inline enum flow flow_of(bool succeeded)
{
    return succeeded ? FLOW_NEXT : FLOW_FAILED;
}
