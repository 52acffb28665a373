/* file.copy */
#include "states/host/accounts.h"
#include "states/modules/layout.h"

struct args {
    const char *path, *source;
    struct owner_args owner;
    struct number mode, dir_mode;
    bool force, makedirs, preserve, subdir;
};

#define FIELD(name) offsetof(struct args, name)
static const struct arg_spec table[] = {
    { "name", ARG_PATH, FIELD(path), "The copy.", ARG_REQUIRED },
    { "source", ARG_PATH, FIELD(source), "A file or directory on the node. Links below it stay links.", ARG_REQUIRED },
    { "force", ARG_FLAG, FIELD(force), "Make what is at name the same as the source. By default it is left alone." },
    { "subdir", ARG_FLAG, FIELD(subdir), "If name is a directory, put the copy in it." },
    { "preserve", ARG_FLAG, FIELD(preserve), "Use the source's owners and modes, and not user, group and mode." },
    { "", ARG_GROUP, FIELD(owner), .group = owner_args },
    { "mode", ARG_MODE, FIELD(mode),
      "The permissions. By default a new copy has the source's, but a file that force overwrites keeps its own: "
      "declare them for a secret." },
    { "makedirs", ARG_FLAG, FIELD(makedirs), "Make missing parents, with the copy's owner." },
    { "dir_mode", ARG_MODE, FIELD(dir_mode), "Their permissions. By default mode, searchable by all who have any." },
    { 0 },
};

static int find_copy(struct arena *arena, const struct host *host, const struct args *args, struct place **out,
                     struct error *err)
{
    struct place *directory, *source;
    if (!args->subdir)
        return place_find(arena, host, args->path, NO_FOLLOW, out, err);
    if (place_find(arena, host, args->path, FOLLOW, &directory, err) < 0 ||
        place_find(arena, host, args->source, NO_FOLLOW, &source, err) < 0)
        return -1;
    bool inside = S_ISDIR(directory->info.st_mode);
    return place_find(arena, host, inside ? arena_printf(arena, "%s/%s", directory->path, source->name) : args->path,
                      NO_FOLLOW, out, err);
}

static int declare_attributes(const struct host *host, const struct args *args, struct layout *layout,
                              struct error *err)
{
    struct attributes declared = layout->entries[0]->fresh;
    const struct user *user = NULL;
    if (!args->preserve && (attributes_resolve(host, &args->owner, args->mode, &declared, err) < 0 ||
                            (args->owner.user && user_find(host, args->owner.user, &user, err) < 0)))
        return -1;
    for (size_t i = 0; i < layout->count; i++) {
        struct layout_entry *entry = layout->entries[i];
        entry->declared = args->preserve ? entry->fresh : declared;
        if (i > 0 && !args->preserve)
            entry->declared.mode = UNDECLARED;
        if (user)
            entry->fresh.gid = user->gid;
    }
    if (user && declared.gid == UNDECLARED)
        declared.gid = user->gid;
    if (declared.mode == UNDECLARED)
        declared.mode = layout->entries[0]->fresh.mode;
    layout->parents = attributes_of_parents(declared, args->dir_mode);
    return 0;
}

static int check(const struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    struct place *source, *copy;
    if (place_find(plan->arena, host, args->source, FOLLOW, &source, err) < 0 ||
        find_copy(plan->arena, host, args, &copy, err) < 0)
        return -1;
    if (!place_exists(source))
        return error_missing(err, "the source %s does not exist", args->source);
    if (place_exists(copy) && !args->force)
        return plan_conclude(plan, "%s exists, and force is not set", copy->path);
    if (places_overlap(source, copy))
        return error_set(err, "the copy must not be its source, or above or below it");
    struct layout *layout = plan->work = layout_new(plan->arena, copy);
    layout->force = layout->at_once = layout->hide_diff = true;
    layout->sweep = SWEEP_ALL;
    if ((!args->makedirs && place_require_parent(copy, err) < 0) ||
        layout_add_copy(layout, host, source, args->preserve, err) < 0 ||
        declare_attributes(host, args, layout, err) < 0 || layout_plan(host, layout, plan, err) < 0)
        return -1;
    return plan_conclude(plan, "the copy is the same as its source");
}

const struct state_type state_file_copy = {
    .function = "file.copy",
    .summary = "A copy of a file or directory of the node exists.",
    .args = table,
    .args_size = sizeof(struct args),
    .takes_runas = true,
    .check = check,
    .apply = layout_apply_work,
    .foresee = layout_foresee_work,
    .claim = claim_name,
};
