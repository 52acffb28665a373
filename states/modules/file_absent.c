/* file.absent */
#include "states/modules/file_common.h"

struct args {
    const char *path;
    bool force;
};

static const struct arg_spec table[] = {
    { "name", ARG_PATH, offsetof(struct args, path), "The path, which is no glob. A link is not followed.",
      ARG_REQUIRED },
    { "force", ARG_FLAG, offsetof(struct args, force), "Has no effect: whatever is there is removed." },
    { 0 },
};

static int check(const struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    struct place *place;
    if (place_find(plan->arena, host, args->path, NO_FOLLOW, &place, err) < 0)
        return err->errnum == ENOTDIR ? plan_conclude(plan, "nothing is there") : -1;
    if (streq(place->path, "/"))
        return error_set(err, "not removing /");
    if (files_check_removable(host, place, err) < 0)
        return -1;
    if (place_exists(place))
        plan_change(plan, "type", place_kind(place), NULL);
    plan->work = place;
    return plan_conclude(plan, "nothing is there");
}

static int apply(struct host *host, const void *args, struct plan *plan, struct error *err)
{
    (void)args;
    return files_remove(host, plan->work, err);
}

static void foresee(struct host *host, const void *args, const struct plan *plan)
{
    (void)args;
    files_foresee_removal(host, plan->work);
}

const struct state_type state_file_absent = {
    .function = "file.absent",
    .summary = "Nothing is at a path. A directory is removed with all below it, unless a mount is there.",
    .args = table,
    .args_size = sizeof(struct args),
    .takes_runas = true,
    .check = check,
    .apply = apply,
    .foresee = foresee,
};
