/* compile.h - a site and a node become a catalog. */
#pragma once

#include "master/data/roster.h"
#include "proto/catalog.h"

/* Holds one site's parsed templates and the renders that nodes share. Any number of threads may use it at once. */
struct compiler;

/* It lives in arena, which it does not allocate from again. */
struct compiler *compiler_new(struct arena *arena, const struct site *site);

/* Fails on the first class or Jinja file of the site that does not parse, whichever node would use it. */
int compiler_check(struct compiler *compiler, struct error *err);

struct compile_request {
    struct node_input node;
    const struct roster *roster; /* for nodes(); NULL takes the nodes that the site lists */
    const struct value *classes; /* instead of the node's own, or NULL */
    bool low;                    /* stop at Salt's low state: check no arguments and render no files */
};

/* The catalog is valid while both arena and the compiler live. Errors quote no rendered text. */
int compile_node(struct compiler *compiler, struct arena *arena, const struct compile_request *request,
                 struct catalog *out, struct error *err);
