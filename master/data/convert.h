/* convert.h - the convert_to of lookup_options. */
#pragma once

#include "common/value.h"

/* setting is a type's name, or a list of a name and its arguments. The result is settled. */
int convert_to(struct arena *arena, const struct value *setting, const struct value *value, const struct value **out,
               struct error *err);
