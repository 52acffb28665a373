/* namespace.h - an object whose attributes are a map's items. Unlike a map, it has no methods that could hide them. */
#pragma once

#include "common/value.h"

struct value *template_namespace(struct arena *arena, struct value *map);
