#include "states/module.h"

#include <inttypes.h>

#define STATE(name) extern const struct state_type state_##name;
#include "states/modules/modules.def"
#undef STATE

const struct state_type *const state_types[] = {
#define STATE(name) &state_##name,
#include "states/modules/modules.def"
    NULL,
};

const struct state_type *state_type_find(const char *function)
{
    static _Thread_local const struct state_type *last; /* states come in runs of one function */
    if (last && streq(last->function, function))
        return last;
    const struct state_type *const *type = state_types;
    while (*type && !streq((*type)->function, function))
        type++;
    return last = *type;
}

struct plan plan_aside(const struct plan *plan)
{
    return (struct plan){ plan->arena, plan->catalog, plan->state, .changes = value_map(plan->arena) };
}

int plan_conclude(struct plan *plan, const char *format, ...)
{
    if (plan->verdict == VERDICT_CHANGE)
        return 0;
    AUTO_BUF struct buf comment = { 0 };
    va_list args;
    va_start(args, format);
    buf_vprintf(&comment, format, args);
    va_end(args);
    plan->comment = arena_strdup(plan->arena, buf_text(&comment));
    plan->verdict = VERDICT_KEEP;
    return 0;
}

void plan_change(struct plan *plan, const char *property, const char *old, const char *new)
{
    struct value *change = value_map(plan->arena);
    map_set_text(change, "old", old);
    map_set_text(change, "new", new);
    map_set(plan->changes, property, change);
    plan->verdict = VERDICT_CHANGE;
}

void plan_change_text(struct plan *plan, const char *key, struct bytes text)
{
    map_set(plan->changes, key, value_bytes(plan->arena, text));
    plan->verdict = VERDICT_CHANGE;
}

bool plan_change_number(struct plan *plan, const char *property, struct number old, struct number new)
{
    if (!new.set || (old.set && old.value == new.value))
        return false;
    plan_change(plan, property, old.set ? arena_printf(plan->arena, "%" PRId64, old.value) : NULL,
                arena_printf(plan->arena, "%" PRId64, new.value));
    return true;
}

void foresee_nothing(struct host *host, const void *args, const struct plan *plan)
{
    (void)host, (void)args, (void)plan;
}
