#include "states/runas.h"

#include "states/host/identity.h"

static const struct arg_spec table[] = {
    { "runas", ARG_WORD, 0, "Read and write files as this user, such as on a share that squashes root." },
    { 0 },
};

const struct arg_spec *runas_args_of(const struct state_type *type)
{
    return type->takes_runas ? table : &table[1];
}

static int assume(const struct host *host, const struct plan *plan, struct identity *previous, struct error *err)
{
    const char *user = arg_text(plan->arena, map_get(plan->state->args, "runas"));
    return identity_assume(plan->arena, host, user, previous, err) < 0 ? error_wrap(err, "runas") : 0;
}

static int check(const struct host *host, const void *args, struct plan *plan, struct error *err)
{
    AUTO_IDENTITY struct identity previous = { 0 };
    if (assume(host, plan, &previous, err) < 0)
        return -1;
    return state_type_find(plan->state->function)->check(host, args, plan, err);
}

static int apply(struct host *host, const void *args, struct plan *plan, struct error *err)
{
    AUTO_IDENTITY struct identity previous = { 0 };
    if (assume(host, plan, &previous, err) < 0)
        return -1;
    return state_type_find(plan->state->function)->apply(host, args, plan, err);
}

static void foresee(struct host *host, const void *args, const struct plan *plan)
{
    AUTO_IDENTITY struct identity previous = { 0 };
    struct error ignored; /* the check has just done the same */
    assume(host, plan, &previous, &ignored);
    state_type_find(plan->state->function)->foresee(host, args, plan);
}

int runas_bind(struct arena *arena, const struct state *state, const struct state_type **type, struct error *err)
{
    const char *user = NULL;
    if (args_bind(arena, runas_args_of(*type), state->args, &user, err) < 0)
        return -1;
    if (!user)
        return 0;
    struct state_type *acting = NEW(arena, struct state_type);
    *acting = **type;
    acting->check = check;
    acting->apply = apply;
    acting->foresee = acting->foresee ? foresee : NULL;
    *type = acting;
    return 0;
}
