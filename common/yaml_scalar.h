/* yaml_scalar.h - the type of an unquoted scalar, which Ruby and Python decide differently. For yaml*.c only. */
#pragma once

#include "common/yaml.h"

/* text has a NUL after it. An integer beyond 64 bits, or a Ruby symbol, gives a foreign string. */
struct value *yaml_resolve(struct arena *arena, struct bytes text, enum yaml_dialect dialect);
