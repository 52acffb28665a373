/* file.directory */
#include "states/modules/file_keeper.h"
#include "states/modules/file_move.h"
#include "states/patterns.h"

#define MAX_FOLLOWED 1000

struct args {
    const char *path;
    struct owner_args owner;
    struct number dir_mode, file_mode, max_depth;
    const struct value *recurse, *exclude;
    struct obstacle_args obstacle;
    bool makedirs, clean, allow_symlink, follow_symlinks, children_only;
};

#define FIELD(name) offsetof(struct args, name)
static const struct arg_spec table[] = {
    { "name", ARG_PATH, FIELD(path), "The directory.", ARG_REQUIRED },
    { "", ARG_GROUP, FIELD(owner), .group = owner_args },
    { "mode", ARG_MODE, FIELD(dir_mode), "The permissions. A new directory has 0755 by default." },
    { "dir_mode", ARG_MODE, FIELD(dir_mode), "The same." },
    { "file_mode", ARG_MODE, FIELD(file_mode), "The permissions of the files below, if recurse has mode." },
    { "makedirs", ARG_FLAG, FIELD(makedirs), "Make missing parents, with the same owner and mode." },
    { "recurse", ARG_TEXT, FIELD(recurse), "What to enforce below it too.", ARG_LIST,
      "user, group, mode, ignore_files, ignore_dirs, silent" },
    { "max_depth", ARG_INTEGER, FIELD(max_depth), "How many levels of subdirectories recurse enters and changes." },
    { "children_only", ARG_FLAG, FIELD(children_only), "Leave the directory's own owner and mode alone." },
    { "clean", ARG_FLAG, FIELD(clean), "Remove all below it that no other state manages." },
    { "exclude_pat", ARG_TEXT, FIELD(exclude), "Relative paths that clean keeps: globs, or E@ and a regex.", ARG_LIST },
    { "", ARG_GROUP, FIELD(obstacle), .group = obstacle_args },
    { "allow_symlink", ARG_FLAG, FIELD(allow_symlink), "If false, a link to a directory is in the way.",
      ARG_DEFAULT_ON },
    { "follow_symlinks", ARG_FLAG, FIELD(follow_symlinks), "recurse changes what links lead to, and not the links." },
    { 0 },
};

/* One pass over the tree: it either plans, applies or foresees. */
struct work {
    const struct args *args;
    struct place *place;
    struct attributes own, directories, files;
    struct move aside;
    struct keeper *keeper;  /* of a clean directory */
    struct value *followed; /* its keys are the paths outside that links have led to in this pass */

    const struct host *host;
    struct host *changing; /* NULL while planning */
    bool dry;
    struct plan *plan;
    size_t differing;
};

static int validate(struct arena *arena, const void *bound, struct error *err)
{
    const struct args *args = bound;
    if (arg_lists(args->recurse, "ignore_files") && arg_lists(args->recurse, "ignore_dirs"))
        return error_set(err, "'recurse' cannot ignore both files and directories");
    if ((arg_lists(args->recurse, "user") && !args->owner.user) ||
        (arg_lists(args->recurse, "group") && !args->owner.group))
        return error_set(err, "'recurse' has user or group, but that argument is not given");
    if (args->max_depth.set && (args->max_depth.value < 0 || args->clean))
        return error_set(err, "'max_depth' must not be negative, and excludes 'clean'");
    struct patterns patterns;
    return obstacle_validate(&args->obstacle, err) < 0 ? -1 : patterns_compile(arena, args->exclude, &patterns, err);
}

static bool is_listed(struct work *work)
{
    return !arg_lists(work->args->recurse, "silent") && work->differing < MAX_LISTED;
}

static int remove_stray(struct work *work, const struct place *entry, const char *path, struct error *err)
{
    if (!work->changing && files_check_removable(work->host, entry, err) < 0)
        return -1;
    if (!work->changing && is_listed(work))
        plan_change(work->plan, arena_printf(work->plan->arena, "%s type", path), place_kind(entry), NULL);
    work->differing++;
    if (work->changing && work->dry)
        files_foresee_removal(work->changing, entry);
    else if (work->changing)
        return files_remove(work->changing, entry, err);
    return 0;
}

/* A directory comes after its entries, so that its new owner has no say in them while they are being changed. */
static int adjust(void *context, const struct place *entry, unsigned depth, struct error *err)
{
    (void)depth;
    struct work *work = context;
    struct attributes wanted = S_ISDIR(entry->info.st_mode) ? work->directories : work->files;
    wanted = attributes_for_found(work->host, entry, wanted);
    if (!attributes_differ(entry, wanted))
        return 0;
    if (!work->changing && is_listed(work)) {
        const char *path = path_below(work->place->path, entry->path);
        const char *prefix = arena_printf(work->plan->arena, "%s ", path ? path : entry->path);
        plan_attributes(work->host, work->plan, prefix, entry, wanted);
    }
    work->differing++;
    if (work->changing && work->dry)
        files_foresee(work->changing, entry, entry->info.st_mode & S_IFMT, wanted, NULL, NULL);
    else if (work->changing)
        return files_set_attributes(work->changing, entry, wanted, err);
    return 0;
}

static tree_visitor visit;

/* What lies inside the directory has its turn anyway. */
static int follow_link(struct work *work, const struct place *link, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct place *target;
    if (place_find(arena, work->host, link->path, FOLLOW, &target, err) < 0)
        return err->errnum == ELOOP || err->errnum == ENOTDIR ? 0 : -1;
    if (!place_exists(target) || places_overlap(work->place, target) || map_get(work->followed, target->path))
        return 0;
    if (value_count(work->followed) >= MAX_FOLLOWED)
        return error_set(err, "more than %d links lead out of the directory", MAX_FOLLOWED);
    map_set_bool(work->followed, arena_strdup(work->plan->arena, target->path), true);
    bool enter = S_ISDIR(target->info.st_mode) && !work->args->max_depth.set;
    return enter && files_walk(work->host, target, visit, adjust, work, err) < 0 ? -1 : adjust(work, target, 0, err);
}

static int visit(void *context, const struct place *entry, unsigned depth, struct error *err)
{
    struct work *work = context;
    const char *path = path_below(work->place->path, entry->path);
    if (work->keeper && path && !keeper_keeps(work->keeper, path))
        return remove_stray(work, entry, path, err) < 0 ? -1 : VISIT_SKIP;
    if (S_ISLNK(entry->info.st_mode) && work->args->follow_symlinks)
        return follow_link(work, entry, err) < 0 ? -1 : VISIT_SKIP;
    if (work->args->max_depth.set && depth > work->args->max_depth.value)
        return !S_ISDIR(entry->info.st_mode) && adjust(work, entry, depth, err) < 0 ? -1 : VISIT_SKIP;
    return VISIT_ENTER;
}

static int walk_tree(struct work *work, struct error *err)
{
    if (!S_ISDIR(work->place->info.st_mode) || (!work->args->clean && value_count(work->args->recurse) == 0))
        return 0;
    work->followed = value_map(work->plan->arena);
    return files_walk(work->host, work->place, visit, adjust, work, err);
}

static int resolve_attributes(const struct args *args, struct work *work, struct error *err)
{
    if (attributes_resolve(work->host, &args->owner, args->dir_mode, &work->own, err) < 0)
        return -1;
    bool modes = arg_lists(args->recurse, "mode");
    work->directories = work->files = (struct attributes){
        arg_lists(args->recurse, "user") ? work->own.uid : UNDECLARED,
        arg_lists(args->recurse, "group") ? work->own.gid : UNDECLARED,
        modes ? work->own.mode : UNDECLARED,
    };
    work->files.mode = modes && args->file_mode.set ? (uint32_t)args->file_mode.value : UNDECLARED;
    if (arg_lists(args->recurse, "ignore_dirs"))
        work->directories = NO_ATTRIBUTES;
    if (arg_lists(args->recurse, "ignore_files"))
        work->files = NO_ATTRIBUTES;
    if (args->children_only)
        work->own = NO_ATTRIBUTES;
    return 0;
}

/* Follows a link only if it may, and leads to a directory. */
static int find_place(struct arena *arena, const struct args *args, struct work *work, struct error *err)
{
    if (place_find(arena, work->host, args->path, NO_FOLLOW, &work->place, err) < 0)
        return -1;
    if (!S_ISLNK(work->place->info.st_mode) || !args->allow_symlink)
        return 0;
    struct place *target;
    if (place_find(arena, work->host, args->path, FOLLOW, &target, err) < 0)
        return -1;
    if (S_ISDIR(target->info.st_mode))
        work->place = target;
    return 0;
}

static int check(const struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    struct work *work = plan->work = NEW(plan->arena, struct work);
    *work = (struct work){ .args = args, .host = host, .plan = plan };
    if (find_place(plan->arena, args, work, err) < 0 || resolve_attributes(args, work, err) < 0 ||
        (!args->makedirs && place_require_parent(work->place, err) < 0))
        return -1;
    if (!S_ISDIR(work->place->info.st_mode)) {
        work->aside.from = work->place;
        if (obstacle_plan(host, &args->obstacle, &work->aside, plan, err) < 0)
            return -1;
        plan_change(plan, "type", place_kind(work->place), "directory");
    } else if (args->clean && keeper_new(host, plan, work->place, args->exclude, &work->keeper, err) < 0) {
        return -1;
    }
    plan_attributes(host, plan, "", work->place, work->own);
    if (walk_tree(work, err) < 0)
        return -1;
    if (work->differing > 0 && !is_listed(work))
        plan_total(plan, work->differing);
    return plan_conclude(plan, "the directory is as declared");
}

static int apply(struct host *host, const void *args, struct plan *plan, struct error *err)
{
    (void)args;
    struct work *work = plan->work;
    work->changing = host;
    if (S_ISDIR(work->place->info.st_mode))
        return walk_tree(work, err) < 0 ? -1 : files_set_attributes(host, work->place, work->own, err);
    if (place_exists(work->place) &&
        (work->aside.to ? move_apply(host, &work->aside, plan, err) : files_remove(host, work->place, err)) < 0)
        return -1;
    if (files_make_parents(host, work->place, work->own, err) < 0)
        return -1;
    return files_make_directory(host, work->place, work->own, err);
}

static void foresee(struct host *host, const void *args, const struct plan *plan)
{
    (void)args;
    struct work *work = plan->work;
    work->changing = host;
    work->dry = true;
    struct error ignored; /* the check has just made the same walk */
    walk_tree(work, &ignored);
    if (work->aside.to)
        move_foresee(host, &work->aside, plan);
    files_foresee_parents(host, work->place, work->own);
    files_foresee(host, work->place, S_IFDIR, work->own, NULL, NULL);
}

static void claim(const struct claims *claims, const struct state *state)
{
    claim_name(claims, state);
    obstacle_claim(claims, state);
}

const struct state_type state_file_directory = {
    .function = "file.directory",
    .summary = "A directory exists, with the declared owner and mode.",
    .args = table,
    .args_size = sizeof(struct args),
    .takes_runas = true,
    .validate = validate,
    .check = check,
    .apply = apply,
    .foresee = foresee,
    .claim = claim,
};
