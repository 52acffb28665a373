/* file.rename */
#include "states/modules/file_move.h"

struct args {
    const char *path, *source;
    bool force, makedirs;
};

#define FIELD(name) offsetof(struct args, name)
static const struct arg_spec table[] = {
    { "name", ARG_PATH, FIELD(path), "The new path.", ARG_REQUIRED },
    { "source", ARG_PATH, FIELD(source), "The old one. If nothing is there, nothing is done.", ARG_REQUIRED },
    { "force", ARG_FLAG, FIELD(force), "Replace what is at name. By default nothing is done if something is there." },
    { "makedirs", ARG_FLAG, FIELD(makedirs), "Make missing parents." },
    { 0 },
};

static int check(const struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    struct move *move = plan->work = NEW(plan->arena, struct move);
    if (place_find(plan->arena, host, args->source, NO_FOLLOW, &move->from, err) < 0 ||
        place_find(plan->arena, host, args->path, NO_FOLLOW, &move->to, err) < 0)
        return -1;
    if (!place_exists(move->from) && !place_exists(move->to) && host->uncertain)
        return error_missing(err, "the source %s does not exist", args->source);
    if (!place_exists(move->from))
        return plan_conclude(plan, "nothing is at %s", args->source);
    if (place_exists(move->to) && !args->force)
        return plan_conclude(plan, "%s exists, and force is not set", args->path);
    if ((!args->makedirs && place_require_parent(move->to, err) < 0) || move_check(host, move, err) < 0)
        return -1;
    plan_change(plan, "path", move->from->path, move->to->path);
    return 0;
}

static int apply(struct host *host, const void *args, struct plan *plan, struct error *err)
{
    (void)args;
    const struct move *move = plan->work;
    return files_make_parents(host, move->to, NO_ATTRIBUTES, err) < 0 ? -1 : move_apply(host, move, plan, err);
}

static void foresee(struct host *host, const void *args, const struct plan *plan)
{
    (void)args;
    move_foresee(host, plan->work, plan);
}

const struct state_type state_file_rename = {
    .function = "file.rename",
    .summary = "What is at one path is moved to another, if need be across file systems.",
    .args = table,
    .args_size = sizeof(struct args),
    .takes_runas = true,
    .check = check,
    .apply = apply,
    .foresee = foresee,
    .claim = claim_name,
};
