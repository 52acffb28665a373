/* world.h - a render with all that templates see: facts, data, parameters and functions, read through a recorder. */
#pragma once

#include "master/compile/files.h"
#include "master/compile/reads.h"
#include "master/template/salt.h"

/* Results live in the recorder's arena. params is a map of the class's parameters as they were bound. */
int render_class(struct recorder *recorder, const struct class_file *class, struct text *out, struct value **params,
                 struct error *err);

struct file_scope {
    const char *path;       /* under salt://, or "" */
    const char *class_name; /* whose parameters are in subject->params; may be NULL */
    /* Frozen maps of variables, or NULL. The first hides the parameters, and they hide the second. */
    const struct value *context, *arguments;
};
int render_file(struct recorder *recorder, const struct template *template, const struct file_scope *file,
                struct text *out, struct error *err);

/* The rest is for the functions that templates call, whose self is the world. */
struct world {
    struct recorder *recorder;
    struct arena *arena;
    struct salt_host salt; /* with the template's path and class */
    struct value *context, *arguments;
    bool sees_params;
    struct value *class_params; /* made when first used */

    struct value *bound;  /* the parameters that this render declared so far; NULL outside a class */
    struct value *broken; /* a map of those whose error a sink took, or NULL */
    const struct template *template;
    const struct template_param *wanted; /* for param(): the render stops once this one is bound */
    int depth;                           /* of param() calls */

    struct error *failure; /* a lazy map has no way to fail, so its error waits here until the render ends */
};

/* A world in which only facts and data can be read. */
struct world *world_new(struct recorder *recorder);

/* Returns status, unless a lazy read failed: then that is the error. */
int world_finish(const struct world *world, int status, struct error *err);

/* The world must have a path. */
int world_render(struct world *world, const struct template *template, struct text *out, struct error *err);

/* What pillar.get or grains.get finds at key, which must be a string; or NULL. */
int fetch_path(struct recorder *recorder, bool of_grains, const struct value *key, const char *delimiter,
               struct value **out, struct error *err);
