/* file.touch */
#include "states/modules/file_common.h"

struct args {
    const char *path;
    struct number atime, mtime;
    bool makedirs;
};

#define FIELD(name) offsetof(struct args, name)
static const struct arg_spec table[] = {
    { "name", ARG_PATH, FIELD(path), "The file or directory. If nothing is there, an empty file is made.",
      ARG_REQUIRED },
    { "atime", ARG_ID, FIELD(atime), "Its time of access, in seconds since 1970." },
    { "mtime", ARG_ID, FIELD(mtime), "Its time of change. With neither, both are set to now in every run." },
    { "makedirs", ARG_FLAG, FIELD(makedirs), "Make missing parents." },
    { 0 },
};

static int check(const struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    struct place *place;
    if (place_find(plan->arena, host, args->path, FOLLOW, &place, err) < 0 ||
        (!args->makedirs && place_require_parent(place, err) < 0))
        return -1;
    plan->work = place;
    bool exists = place_exists(place);
    if (!exists)
        plan_change(plan, "type", NULL, "file");
    else if (!args->atime.set && !args->mtime.set)
        plan_change(plan, "times", NULL, "now");
    plan_change_number(plan, "atime", (struct number){ exists, place->info.st_atime }, args->atime);
    plan_change_number(plan, "mtime", (struct number){ exists, place->info.st_mtime }, args->mtime);
    return plan_conclude(plan, "the times are as declared");
}

static int touch(struct arena *arena, struct host *host, const struct args *args, struct place *place,
                 struct error *err)
{
    struct file_write empty = { content_of(arena, bytes_of("")), NO_ATTRIBUTES };
    if (!place_exists(place) &&
        (files_make_parents(host, place, NO_ATTRIBUTES, err) < 0 || files_write(host, place, &empty, err) < 0 ||
         place_find(arena, host, args->path, FOLLOW, &place, err) < 0))
        return -1;
    return files_set_times(host, place, args->atime, args->mtime, err);
}

static int apply(struct host *host, const void *args, struct plan *plan, struct error *err)
{
    if (touch(plan->arena, host, args, plan->work, err) == 0)
        return 0;
    value_clear(plan->changes);
    return -1;
}

static void foresee(struct host *host, const void *args, const struct plan *plan)
{
    (void)args;
    const struct place *place = plan->work;
    if (place_exists(place))
        return;
    files_foresee_parents(host, place, NO_ATTRIBUTES);
    files_foresee(host, place, S_IFREG, NO_ATTRIBUTES, content_of(plan->arena, bytes_of("")), NULL);
}

const struct state_type state_file_touch = {
    .function = "file.touch",
    .summary = "Makes a file if it is missing, and sets its times.",
    .args = table,
    .args_size = sizeof(struct args),
    .action = true,
    .insatiable = true,
    .takes_runas = true,
    .check = check,
    .apply = apply,
    .foresee = foresee,
    .claim = claim_name,
};
