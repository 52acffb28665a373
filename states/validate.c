#include "states/validate.h"

#include "states/bind.h"

int state_validate(struct arena *arena, const struct state *state, struct error *err)
{
    struct bound_state bound;
    return state_bind(arena, state, &bound, err);
}

enum content_kind state_content_kind(const char *function)
{
    const struct state_type *type = state_type_find(function);
    return type ? type->content : CONTENT_NONE;
}

bool state_always_writes(const struct state *state)
{
    static const char *const conditions[] = { "onlyif", "unless",     "creates",    "onchanges", "onchanges_any",
                                              "onfail", "onfail_any", "onfail_all", "prereq" };
    for (size_t i = 0; i < COUNT(conditions); i++)
        if (map_get(state->args, conditions[i]))
            return false;
    return !arg_is_false(map_get(state->args, "replace"));
}
