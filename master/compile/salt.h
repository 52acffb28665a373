/* salt.h - the salt[...] functions that facts, data and the file root can answer. */
#pragma once

#include "master/compile/world.h"

/* Serves both salt['pillar.get'] and salt.pillar.get. */
struct value *salt_object(struct world *world);

/* What pillar.get or grains.get finds at key, or NULL. */
int fetch_path(struct recorder *recorder, bool grains, const struct value *key, const char *delimiter,
               struct value **out, struct error *err);

/* The tables of salt_data.c and salt_util.c. Each ends with { 0 }. */
extern const struct template_function salt_data_functions[], salt_util_functions[];

/* An optional argument; null counts as not given. */
static inline bool given(const struct value *argument)
{
    return argument && argument->type != VALUE_NULL;
}

static inline bool is_set(const struct value *argument)
{
    return argument && template_truth(argument);
}
