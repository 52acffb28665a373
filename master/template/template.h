/*
 * template.h - Jinja, as Salt runs it.
 *
 * A parsed template is frozen, and any number of threads may render it at once. A render allocates only from its own
 * arena, reaches the world only through its template_host, and ends within fixed limits of steps, depth and memory.
 */
#pragma once

#include "common/text.h"
#include "common/value.h"
#include "master/template/limits.h"

struct template;
struct render;

/* file, which is borrowed, goes into positions. source must outlive the template. Errors are ERROR_SYNTAX. */
int template_parse(struct arena *arena, const char *file, struct bytes source, const struct template **out,
                   struct error *err);

/* Whether it has no tags at all, and so renders to its own text. */
bool template_is_plain(const struct template *template);

/* {% param NAME: TYPE = DEFAULT %} {# DOC #}, at the top level of a template. Absent parts are NULL. */
struct template_param {
    const char *name;
    const char *type;         /* as written */
    const char *default_text; /* as written */
    const char *doc;
    struct pos pos;
};
const struct template_param *template_params(const struct template *template, size_t *count);

struct template_host {
    void *self;
    /* Finds an import or include; *out is NULL if there is none. A name that starts with a dot is resolved already. */
    int (*load)(void *self, const char *name, const struct template **out, struct error *err);
    /* The value of a parameter, or NULL to have its default evaluated. Without this hook defaults apply. */
    int (*param_value)(void *self, const struct template_param *param, struct value **out, struct error *err);
    /* Checks the final value, which is NULL if there is no default either, and may replace it. Optional. */
    int (*param_bound)(void *self, const struct template_param *param, struct value **value, struct error *err);
    const struct template_limits *limits; /* NULL for the usual ones */
};

/*
 * name is the template's path below the file root, for relative imports and tpldir. variables is a map that imports
 * see too; its lists and maps may be changed, so pass frozen data through a view.
 */
int template_render(struct arena *arena, const struct template *template, const char *name,
                    const struct template_host *host, struct value *variables, struct text *out, struct error *err);

/*
 * A function of the host's that templates can call. If an argument holds a secret, each leaf of the result that is
 * neither frozen nor has a position counts as made from it and becomes secret, and an error's text is withheld.
 */
struct template_function {
    const char *name;
    /* Names in order, then NULL. The first `required` must be given. "*" takes the rest as a list, "**" as a map. */
    const char *const *parameters;
    size_t required;
    /* args has one entry for each parameter, NULL where none was given, and never an undefined value. */
    int (*call)(void *self, struct arena *arena, struct value **args, struct value **out, struct error *err);
    /* For one that is slow: the steps that it takes for each item, or few dozen bytes of text, in its arguments. */
    size_t effort;
};
struct value *template_function(struct arena *arena, const struct template_function *function, void *self);

/* An object whose attributes are a map's items. Unlike a map, it has no methods that could hide them. */
struct value *template_namespace(struct arena *arena, struct value *map);

/* Python's str(value) and bool(value). */
int template_print(const struct value *value, struct buf *out, struct error *err);
bool template_truth(const struct value *value);
