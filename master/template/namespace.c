#include "master/template/namespace.h"

#include "master/template/render.h"

struct value *template_namespace(struct arena *arena, struct value *map)
{
    return value_object(arena, &namespace_type, map);
}
