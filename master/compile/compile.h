/* compile.h - a site and a node become a catalog. */
#pragma once

#include "common/text.h"
#include "master/data/roster.h"
#include "proto/catalog.h"

/* Holds one site's parsed templates and the renders that nodes share. Any number of threads may use it at once. */
struct compiler;

#define COMPILER_CACHE_BYTES MIB(128)

/* It lives in arena, which it does not allocate from again. */
struct compiler *compiler_new(struct arena *arena, const struct site *site);

struct files *compiler_files(struct compiler *compiler);

/* Changes the cap from COMPILER_CACHE_BYTES. With 0 nothing is shared. */
void compiler_limit_cache(struct compiler *compiler, size_t bytes);

/* Counts since the compiler was made. */
struct cache_stats {
    size_t hits;
    size_t misses;
    size_t checks; /* recorded reads that were compared with a node's answers */
    size_t bytes;  /* held now, by the cache or by catalogs */
};
struct cache_stats compiler_stats(struct compiler *compiler);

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

/*
 * Compiles only to find errors, and hands sink one for each broken class, parameter, state and requisite, some more
 * than once. They quote no line of source.
 */
void compile_all_errors(struct compiler *compiler, struct arena *arena, const struct compile_request *request,
                        struct sink *sink);

/* Where a state came from. A read is {query, value, file, line}, with no value if nothing was found. */
struct origin {
    const struct value *source;        /* of its content: a salt:// URL or an argument's name; NULL if it has none */
    const struct value *class_reads;   /* a list: what its class read */
    const struct value *content_reads; /* a list: what its file templates read */
};

/* As compile_node, with an origin for each state. Origins hold secrets, which are marked. */
int compile_with_origins(struct compiler *compiler, struct arena *arena, const struct compile_request *request,
                         struct catalog *out, const struct origin **origins, struct error *err);

/* Renders source, the text of file, as a file template with the variables in context, a frozen map or NULL. */
int compile_text(struct compiler *compiler, struct arena *arena, const struct compile_request *request,
                 const char *file, struct bytes source, const struct value *context, struct text *out,
                 struct error *err);
