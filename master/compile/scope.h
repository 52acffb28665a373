/* scope.h - a render with all that templates see: facts, data, parameters and functions, each read through a recorder.
 */
#pragma once

#include "master/compile/files.h"
#include "master/compile/reads.h"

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

/* The rest is for the functions that templates call, whose self is the scope. */
struct scope {
    struct recorder *recorder;
    struct arena *arena;
    const char *path, *class_name;
    struct value *context, *arguments;
    bool sees_params;
    struct value *class_params, *pillar, *grains; /* made when first used */

    struct value *bound; /* the parameters that this render declared so far; NULL outside a class */
    const struct template *template;
    const struct template_param *wanted; /* for param(): the render stops once this one is bound */
    int depth;                           /* of param() calls */

    struct error *failure; /* a lazy map has no way to fail, so its error waits here until the render ends */
};

/* A scope in which only facts and data can be read. */
struct scope *scope_new(struct recorder *recorder);

/* Returns status, unless a lazy read failed: then that is the error. */
int scope_finish(const struct scope *scope, int status, struct error *err);

/* The scope must have a path. */
int scope_render(struct scope *scope, const struct template *template, struct text *out, struct error *err);

struct value *scope_pillar(struct scope *scope);
struct value *scope_grains(struct scope *scope);
struct value *scope_opts(struct scope *scope);

/* Fails unless the argument called name is a string. */
int expect_text(const struct value *value, const char *name, struct error *err);

#define PARAMETERS(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define HOST_FUNCTION(name)                                                                                            \
    int name(__attribute__((unused)) void *self, __attribute__((unused)) struct arena *arena,                          \
             __attribute__((unused)) struct value **args, struct value **out,                                          \
             __attribute__((unused)) struct error *err)
