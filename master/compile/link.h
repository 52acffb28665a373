/* link.h - a node's classes and all that they include, with extend and exclude applied. */
#pragma once

#include "master/compile/sls.h"

/* Declarations that belong to one class. */
struct unit {
    const struct entry *entry; /* of the class's struct sls */
    const struct sls *sls;
    struct declarations declarations;
    bool changed;           /* by an extend or exclude: the declarations then last only until the compile ends */
    struct digest identity; /* equal for units with equal declarations and parameters */
    /* How the class came in: by the name at named_at, in parent or else in the node's list. */
    const struct unit *parent;
    struct pos named_at;
};

/* In written order: a class follows its includes. A module that only an extend adds is a unit at the end. */
struct program {
    struct unit **units;
    size_t count;
    size_t class_count; /* units before those additions */
};

/* A cache key for work that depends on all the declarations, and on nothing else. */
struct digest program_key(struct arena *arena, const struct program *program, const char *kind);

/* names is a list of classes or globs. The program lasts until the compile ends. */
int link_classes(struct subject *subject, const struct value *names, struct program *out, struct error *err);

/* Fails if two states require each other, the only kind of cycle that Salt's low state refuses. */
int link_check_pairs(const struct program *program, struct error *err);

/* Gives each declaration the arguments that it inherits by use and use_in. */
int link_uses(struct subject *subject, const struct program *program, struct error *err);

/* Adds the chain of includes that led to unit to err, and returns -1. */
int unit_blame(const struct unit *unit, struct error *err);
