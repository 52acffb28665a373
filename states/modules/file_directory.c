/* file.directory */
#include "states/modules/file_common.h"

#include "common/regex.h"

#include <fnmatch.h>

#define MAX_LISTED 50 /* entries whose changes are named; the others are counted */

struct args {
    const char *path;
    struct owner_args owner;
    struct number dir_mode, file_mode, max_depth;
    const struct value *recurse, *exclude;
    bool makedirs, clean, force, allow_symlink, children_only;
};

#define FIELD(name) offsetof(struct args, name)
static const struct arg_spec table[] = {
    { "name", ARG_PATH, FIELD(path), "The directory.", ARG_REQUIRED },
    { "", ARG_GROUP, FIELD(owner), .group = owner_args },
    { "mode", ARG_MODE, FIELD(dir_mode), "The permissions. A new directory has 0755 by default." },
    { "dir_mode", ARG_MODE, FIELD(dir_mode), "The same." },
    { "file_mode", ARG_MODE, FIELD(file_mode), "The permissions of the files below, if recurse has mode." },
    { "makedirs", ARG_FLAG, FIELD(makedirs), "Make missing parents, with the same owner and mode." },
    { "recurse", ARG_TEXT, FIELD(recurse), "What to enforce below it too. No link is followed.", ARG_LIST,
      "user, group, mode, ignore_files, ignore_dirs, silent" },
    { "max_depth", ARG_INTEGER, FIELD(max_depth), "How many levels of subdirectories recurse enters." },
    { "children_only", ARG_FLAG, FIELD(children_only), "Leave the directory's own owner and mode alone." },
    { "clean", ARG_FLAG, FIELD(clean), "Remove all below it that no file state manages." },
    { "exclude_pat", ARG_TEXT, FIELD(exclude), "Relative paths that clean keeps: globs, or E@ and a regex.", ARG_LIST },
    { "force", ARG_FLAG, FIELD(force), "Remove a file or link that is in the way." },
    { "allow_symlink", ARG_FLAG, FIELD(allow_symlink), "If false, a link to a directory is in the way.",
      ARG_DEFAULT_ON },
    { "follow_symlinks", ARG_REFUSED, 0, "a link below the directory could lead anywhere" },
    { 0 },
};

/* One pass over the tree: it either plans, applies or foresees. */
struct work {
    const struct args *args;
    struct place *place;
    struct attributes own, directories, files;
    const struct regex **regexes; /* for each of exclude; NULL for a glob */
    struct value *managed;        /* of a clean directory: relative path to true, or to false if only on the way */

    const struct host *host;
    struct host *changing; /* NULL while planning */
    bool dry;
    struct plan *plan;
    size_t differing;
};

static int compile_exclusions(struct arena *arena, const struct args *args, const struct regex ***out,
                              struct error *err)
{
    *out = NEW_ARRAY(arena, const struct regex *, value_count(args->exclude));
    for (size_t i = 0; i < value_count(args->exclude); i++) {
        const char *pattern = value_text(value_at(args->exclude, i));
        if (starts_with(pattern, "E@") && regex_compile(arena, bytes_of(pattern + 2), 0, &(*out)[i], err) < 0)
            return error_wrap(err, "exclude_pat");
    }
    return 0;
}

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
    const struct regex **regexes;
    return compile_exclusions(arena, args, &regexes, err);
}

/* The part of path below directory, or NULL. */
static const char *below(const char *directory, const char *path)
{
    size_t length = streq(directory, "/") ? 0 : strlen(directory);
    return strncmp(path, directory, length) == 0 && path[length] == '/' && path[length + 1] ? path + length + 1 : NULL;
}

static void keep(struct arena *arena, struct work *work, const char *name, enum follow follow)
{
    AUTO_ARENA struct arena *scratch = arena_new();
    struct place *place;
    struct error ignored; /* its own state reports that */
    if (place_find(scratch, work->host, name, follow, &place, &ignored) < 0 || !below(work->place->path, place->path))
        return;
    char *path = arena_strdup(arena, below(work->place->path, place->path));
    map_set_bool(work->managed, path, true);
    for (char *slash; (slash = strrchr(path, '/'));) {
        *slash = '\0';
        if (!map_get(work->managed, path))
            map_set_bool(work->managed, path, false);
    }
}

/* Whatever the order of the states: else each run would remove what the last one made. */
static void find_managed(struct work *work, const struct plan *plan)
{
    work->managed = value_map(plan->arena);
    for (size_t i = 0; i < plan->catalog->state_count; i++) {
        const struct state *state = &plan->catalog->states[i];
        if (!starts_with(state->function, "file.") || streq(state->function, "file.absent") || state->name[0] != '/')
            continue;
        keep(plan->arena, work, state->name, NO_FOLLOW);
        if (!streq(state->function, "file.symlink"))
            keep(plan->arena, work, state->name, FOLLOW);
        const char *ending =
            streq(state->function, "file.blockreplace") ? backup_ending(map_get(state->args, "backup")) : NULL;
        if (ending)
            keep(plan->arena, work, arena_printf(plan->arena, "%s%s", state->name, ending), NO_FOLLOW);
    }
}

static int is_excluded(const struct work *work, const char *path, struct error *err)
{
    int found = 0;
    for (size_t i = 0; i < value_count(work->args->exclude) && found == 0; i++)
        found = work->regexes[i] ? regex_test(work->regexes[i], bytes_of(path), err)
                                 : fnmatch(value_text(value_at(work->args->exclude, i)), path, 0) == 0;
    return found;
}

/* Keeps an excluded entry and the directories on the way to it. */
static int keep_excluded(void *context, const struct place *entry, unsigned depth, struct error *err)
{
    (void)depth;
    struct work *work = context;
    int excluded = is_excluded(work, below(work->place->path, entry->path), err);
    if (excluded == 1)
        keep(work->plan->arena, work, entry->path, NO_FOLLOW);
    return excluded < 0 ? -1 : excluded ? VISIT_SKIP : VISIT_ENTER;
}

/* What is kept is kept with all below it. */
static bool is_stray(const struct work *work, const char *path)
{
    if (!work->managed || map_get(work->managed, path))
        return false;
    AUTO_FREE char *parent = xstrdup(path);
    for (char *slash; (slash = strrchr(parent, '/'));) {
        *slash = '\0';
        if (map_bool(work->managed, parent))
            return false;
    }
    return true;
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
    if (!attributes_differ(entry, wanted))
        return 0;
    if (!work->changing && is_listed(work)) {
        const char *prefix = arena_printf(work->plan->arena, "%s ", below(work->place->path, entry->path));
        plan_attributes(work->host, work->plan, prefix, entry, wanted);
    }
    work->differing++;
    if (work->changing && work->dry)
        files_foresee(work->changing, entry, entry->info.st_mode & S_IFMT, wanted, NULL, NULL);
    else if (work->changing)
        return files_set_attributes(work->changing, entry, wanted, err);
    return 0;
}

static int visit(void *context, const struct place *entry, unsigned depth, struct error *err)
{
    struct work *work = context;
    const char *path = below(work->place->path, entry->path);
    if (is_stray(work, path))
        return remove_stray(work, entry, path, err) < 0 ? -1 : VISIT_SKIP;
    if (work->args->max_depth.set && depth > work->args->max_depth.value)
        return adjust(work, entry, depth, err) < 0 ? -1 : VISIT_SKIP;
    return VISIT_ENTER;
}

static int walk_tree(struct work *work, struct error *err)
{
    if (!S_ISDIR(work->place->info.st_mode) || (!work->args->clean && value_count(work->args->recurse) == 0))
        return 0;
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

static int plan_cleaning(struct work *work, struct plan *plan, struct error *err)
{
    if (streq(work->place->path, "/"))
        return error_set(err, "not cleaning /");
    find_managed(work, plan);
    if (compile_exclusions(plan->arena, work->args, &work->regexes, err) < 0)
        return -1;
    return work->args->exclude ? files_walk(work->host, work->place, keep_excluded, NULL, work, err) : 0;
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
        if (place_exists(work->place) && !args->force)
            return error_set(err, "a %s is in the way at %s; force would remove it", place_kind(work->place),
                             args->path);
        plan_change(plan, "type", place_kind(work->place), "directory");
    } else if (args->clean && plan_cleaning(work, plan, err) < 0) {
        return -1;
    }
    plan_attributes(host, plan, "", work->place, work->own);
    if (walk_tree(work, err) < 0)
        return -1;
    if (work->differing > 0 && !is_listed(work))
        plan_change_text(plan, "entries", bytes_of(arena_printf(plan->arena, "%zu in all", work->differing)));
    return plan_conclude(plan, "the directory is as declared");
}

static int apply(struct host *host, const void *args, struct plan *plan, struct error *err)
{
    (void)args;
    struct work *work = plan->work;
    work->changing = host;
    if (S_ISDIR(work->place->info.st_mode))
        return walk_tree(work, err) < 0 ? -1 : files_set_attributes(host, work->place, work->own, err);
    if ((place_exists(work->place) && files_remove(host, work->place, err) < 0) ||
        files_make_parents(host, work->place, work->own, err) < 0)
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
    files_foresee_parents(host, work->place, work->own);
    files_foresee(host, work->place, S_IFDIR, work->own, NULL, NULL);
}

const struct state_type state_file_directory = {
    .function = "file.directory",
    .summary = "A directory exists, with the declared owner and mode.",
    .args = table,
    .args_size = sizeof(struct args),
    .validate = validate,
    .check = check,
    .apply = apply,
    .foresee = foresee,
};
