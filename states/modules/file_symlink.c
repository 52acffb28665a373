/* file.symlink */
#include "states/modules/file_move.h"

struct args {
    const char *path, *target;
    struct obstacle_args obstacle;
    struct owner_args owner;
    struct number mode;
    bool makedirs, no_copy, always;
};

#define FIELD(name) offsetof(struct args, name)
static const struct arg_spec table[] = {
    { "name", ARG_PATH, FIELD(path), "The link.", ARG_REQUIRED },
    { "target", ARG_TEXT, FIELD(target), "What it points at, which need not exist.", ARG_REQUIRED },
    { "", ARG_GROUP, FIELD(obstacle), .group = obstacle_args },
    { "disallow_copy_and_unlink", ARG_FLAG, FIELD(no_copy), "Fail if backupname is on another file system." },
    { "", ARG_GROUP, FIELD(owner), .group = owner_args },
    { "makedirs", ARG_FLAG, FIELD(makedirs), "Make missing parents, with the link's owner." },
    { "mode", ARG_MODE, FIELD(mode), "Their permissions." },
    { "atomic", ARG_FLAG, FIELD(always), "Has no effect: a link is always replaced in one step." },
    { "inherit_user_and_group", ARG_FLAG, FIELD(always),
      "Has no effect: an owner that is not declared is always kept." },
    { 0 },
};

struct work {
    struct place *place;
    struct move aside;
    struct attributes attributes;
    bool relink;
};

static int validate(struct arena *arena, const void *bound, struct error *err)
{
    (void)arena;
    const struct args *args = bound;
    return *args->target ? obstacle_validate(&args->obstacle, err) : error_set(err, "'target' must not be empty");
}

static int check(const struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    struct work *work = plan->work = NEW(plan->arena, struct work);
    if (place_find(plan->arena, host, args->path, NO_FOLLOW, &work->place, err) < 0 ||
        attributes_resolve(host, &args->owner, args->mode, &work->attributes, err) < 0 ||
        (!args->makedirs && place_require_parent(work->place, err) < 0))
        return -1;
    const char *target = NULL;
    if (S_ISLNK(work->place->info.st_mode)) {
        if (place_read_link(plan->arena, work->place, &target, err) < 0)
            return -1;
    } else {
        work->aside = (struct move){ work->place, .no_copy = args->no_copy };
        if (obstacle_plan(host, &args->obstacle, &work->aside, plan, err) < 0)
            return -1;
        plan_change(plan, "type", place_kind(work->place), "link");
    }
    work->relink = !target || !streq(target, args->target);
    if (work->relink)
        plan_change(plan, "target", target, args->target);
    plan_attributes(host, plan, "", work->place,
                    (struct attributes){ work->attributes.uid, work->attributes.gid, UNDECLARED });
    return plan_conclude(plan, "the link is as declared");
}

static int clear(struct host *host, const struct work *work, const struct plan *plan, struct error *err)
{
    if (work->aside.to)
        return move_apply(host, &work->aside, plan, err);
    return S_ISDIR(work->place->info.st_mode) ? files_remove(host, work->place, err) : 0;
}

static int apply(struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    const struct work *work = plan->work;
    if (!work->relink)
        return files_set_attributes(host, work->place, work->attributes, err);
    if (clear(host, work, plan, err) < 0 || files_make_parents(host, work->place, work->attributes, err) < 0)
        return -1;
    return files_make_link(host, work->place, args->target, work->attributes, err);
}

static void foresee(struct host *host, const void *bound, const struct plan *plan)
{
    const struct args *args = bound;
    const struct work *work = plan->work;
    if (work->aside.to)
        move_foresee(host, &work->aside, plan);
    files_foresee_parents(host, work->place, work->attributes);
    files_foresee(host, work->place, S_IFLNK, work->attributes, NULL, args->target);
}

static void claim(const struct claims *claims, const struct state *state)
{
    claim_entry(claims, state->name);
    obstacle_claim(claims, state);
}

const struct state_type state_file_symlink = {
    .function = "file.symlink",
    .summary = "A symbolic link points at its target.",
    .args = table,
    .args_size = sizeof(struct args),
    .takes_runas = true,
    .validate = validate,
    .check = check,
    .apply = apply,
    .foresee = foresee,
    .claim = claim,
};
