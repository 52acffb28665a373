/* file.symlink */
#include "states/modules/file_common.h"

struct args {
    const char *path, *target, *backupname;
    struct owner_args owner;
    struct number mode;
    bool force, makedirs;
};

#define FIELD(name) offsetof(struct args, name)
static const struct arg_spec table[] = {
    { "name", ARG_PATH, FIELD(path), "The link.", ARG_REQUIRED },
    { "target", ARG_TEXT, FIELD(target), "What it points at, which need not exist.", ARG_REQUIRED },
    { "force", ARG_FLAG, FIELD(force), "Remove a file or directory that is in the way." },
    { "backupname", ARG_PATH, FIELD(backupname), "Move it to this path instead; with force, over what is there." },
    { "", ARG_GROUP, FIELD(owner), .group = owner_args },
    { "makedirs", ARG_FLAG, FIELD(makedirs), "Make missing parents, with the link's owner." },
    { "mode", ARG_MODE, FIELD(mode), "Their permissions." },
    { 0 },
};

struct work {
    struct place *place, *backup;
    struct attributes attributes;
    bool relink;
};

static int validate(struct arena *arena, const void *bound, struct error *err)
{
    (void)arena;
    return *((const struct args *)bound)->target ? 0 : error_set(err, "'target' must not be empty");
}

/* Whether inner is outer, or below it. */
static bool contains(const struct place *outer, const struct place *inner)
{
    return streq(outer->path, "/") ||
           (starts_with(inner->path, outer->path) && strchr("/", inner->path[strlen(outer->path)]));
}

static int plan_clearing(const struct host *host, const struct args *args, struct work *work, struct plan *plan,
                         struct error *err)
{
    if (!args->backupname)
        return args->force ? files_check_removable(host, work->place, err)
                           : error_set(err, "a %s is in the way at %s; force would remove it", place_kind(work->place),
                                       args->path);
    if (place_find(plan->arena, host, args->backupname, NO_FOLLOW, &work->backup, err) < 0 ||
        place_require_parent(work->backup, err) < 0)
        return -1;
    if (contains(work->backup, work->place) || contains(work->place, work->backup))
        return error_set(err, "backupname must not be the link, or above or below it");
    if (place_exists(work->backup) && !args->force)
        return error_set(err, "%s exists; force would replace it", args->backupname);
    return files_check_removable(host, work->backup, err);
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
        if (place_exists(work->place) && plan_clearing(host, args, work, plan, err) < 0)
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

static int clear(struct host *host, const struct work *work, struct error *err)
{
    if (!work->backup)
        return S_ISDIR(work->place->info.st_mode) ? files_remove(host, work->place, err) : 0;
    if (place_exists(work->backup) && files_remove(host, work->backup, err) < 0)
        return -1;
    return files_rename(host, work->place, work->backup, err);
}

static int apply(struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    const struct work *work = plan->work;
    if (!work->relink)
        return files_set_attributes(host, work->place, work->attributes, err);
    if (clear(host, work, err) < 0 || files_make_parents(host, work->place, work->attributes, err) < 0)
        return -1;
    return files_make_link(host, work->place, args->target, work->attributes, err);
}

static void foresee(struct host *host, const void *bound, const struct plan *plan)
{
    const struct args *args = bound;
    const struct work *work = plan->work;
    files_foresee_parents(host, work->place, work->attributes);
    files_foresee(host, work->place, S_IFLNK, work->attributes, NULL, args->target);
    host->uncertain |= work->backup != NULL; /* a whole tree may have moved there */
}

const struct state_type state_file_symlink = {
    .function = "file.symlink",
    .summary = "A symbolic link points at its target.",
    .args = table,
    .args_size = sizeof(struct args),
    .validate = validate,
    .check = check,
    .apply = apply,
    .foresee = foresee,
};
