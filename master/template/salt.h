/* salt.h - what Salt adds to a template's variables: the salt[...] functions, opts, saltenv, tpldir and their kin. */
#pragma once

#include "master/template/template.h"

/* Whoever renders embeds one of these, and answers through it. Functions that need a missing hook refuse to run. */
struct salt_host {
    struct arena *arena;
    const char *path; /* of the template, below its root; "" if it is no file */
    const char *sls;  /* or NULL */

    /* The node: all three, or none. The maps may be changed. */
    struct value *(*grains)(struct salt_host *host);
    struct value *(*pillar)(struct salt_host *host);
    struct value *(*id)(struct salt_host *host);

    /* What is under salt://: all three, or none. The lists are sorted. */
    const struct value *(*files)(struct salt_host *host);
    const struct value *(*states)(struct salt_host *host);
    bool (*has_file)(struct salt_host *host, const char *path);

    struct value *own_grains, *own_pillar; /* start as NULL; see salt_grains */
};

/* NULL if name is not one of Salt's variables, or has no value for this host. */
struct value *salt_variable(struct salt_host *host, const char *name);

/* A new map of all that have one. */
struct value *salt_variables(struct salt_host *host);

/* Puts the name of each into a map, without reading the node. */
void salt_name_variables(struct value *names);

/* For writing a template_function. */
#define PARAMETERS(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define HOST_FUNCTION(name)                                                                                            \
    int name(__attribute__((unused)) void *self, __attribute__((unused)) struct arena *arena,                          \
             __attribute__((unused)) struct value **args, struct value **out,                                          \
             __attribute__((unused)) struct error *err)

/* Fails unless the argument called name is a string. */
int expect_text(const struct value *value, const char *name, struct error *err);

/* An optional argument; null counts as not given. */
static inline bool given(const struct value *argument)
{
    return argument && argument->type != VALUE_NULL;
}

static inline bool is_set(const struct value *argument)
{
    return argument && template_truth(argument);
}

/* The rest is for salt*.c. A function's self is the host, and each table ends with { 0 }. */
extern const struct template_function salt_data_functions[], salt_defaults_functions[], salt_util_functions[],
    salt_files_functions[], salt_network_functions[], salt_match_functions[];

/* Sets *out to a string that is as secret as what it was made from, and returns 0. */
int give_text(struct arena *arena, struct bytes text, const struct value *from, struct value **out);

/* Serves both salt['pillar.get'] and salt.pillar.get. */
struct value *salt_object(struct salt_host *host);
struct value *salt_opts(struct salt_host *host);

/* What the functions read. As in Salt, a change to these does not show in the variables, nor the other way round. */
struct value *salt_grains(struct salt_host *host);
struct value *salt_pillar(struct salt_host *host);
