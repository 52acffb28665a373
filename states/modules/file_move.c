#include "states/modules/file_move.h"

#include "states/modules/layout.h"

int move_check(const struct host *host, const struct move *move, struct error *err)
{
    if (places_overlap(move->from, move->to))
        return error_set(err, "%s is the same as %s, or above or below it", move->to->path, move->from->path);
    return files_check_removable(host, move->to, err);
}

/* The move as a copy, whose changes are not reported. */
static int plan_copy(const struct host *host, const struct move *move, const struct plan *plan, struct layout **out,
                     struct error *err)
{
    struct plan quiet = plan_aside(plan);
    struct layout *layout = *out = layout_new(plan->arena, move->to);
    layout->force = layout->at_once = layout->with_xattrs = true;
    if (layout_add_copy(layout, host, move->from, true, err) < 0)
        return -1;
    return layout_plan(host, layout, &quiet, err);
}

int move_apply(struct host *host, const struct move *move, const struct plan *plan, struct error *err)
{
    bool replaceable = !S_ISDIR(move->from->info.st_mode) && !S_ISDIR(move->to->info.st_mode);
    if (place_exists(move->to) && !replaceable && files_remove(host, move->to, err) < 0)
        return -1;
    if (files_rename(host, move->from, move->to, err) == 0)
        return 0;
    struct layout *copy;
    if (err->errnum != EXDEV || move->no_copy || files_check_removable(host, move->from, err) < 0 ||
        plan_copy(host, move, plan, &copy, err) < 0)
        return -1;
    copy->entries[0]->declared = copy->entries[0]->fresh; /* also if it replaces a file */
    copy->entries[0]->action = ENTRY_MAKE;
    if (layout_apply(host, copy, err) < 0 || host_sync(host, err) < 0)
        return -1;
    return files_remove(host, move->from, err);
}

void move_foresee(struct host *host, const struct move *move, const struct plan *plan)
{
    struct layout *copy;
    struct error ignored;
    files_foresee_removal(host, move->to);
    if (plan_copy(host, move, plan, &copy, &ignored) == 0)
        layout_foresee(host, copy);
    else
        host->uncertain = true;
    files_foresee_removal(host, move->from);
}

const struct arg_spec obstacle_args[] = {
    { "force", ARG_FLAG, offsetof(struct obstacle_args, force), "Remove what is in the way." },
    { "backupname", ARG_TEXT, offsetof(struct obstacle_args, backupname),
      "Move it to this path, or to this name beside it, instead; with force, over what is there." },
    { 0 },
};

int obstacle_validate(const struct obstacle_args *args, struct error *err)
{
    const char *name = args->backupname;
    if (name && *name != '/' && (!*name || strchr(name, '/')))
        return error_set(err, "'backupname' must be an absolute path, or a name without slashes");
    return 0;
}

int obstacle_plan(const struct host *host, const struct obstacle_args *args, struct move *move, struct plan *plan,
                  struct error *err)
{
    const struct place *place = move->from;
    if (!place_exists(place))
        return 0;
    if (!args->backupname)
        return args->force
                   ? files_check_removable(host, place, err)
                   : error_set(err, "a %s is in the way at %s; force would remove it", place_kind(place), place->path);
    const char *path = path_beside(plan->arena, place->path, args->backupname);
    if (place_find(plan->arena, host, path, NO_FOLLOW, &move->to, err) < 0 || place_require_parent(move->to, err) < 0)
        return -1;
    if (move_check(host, move, err) < 0)
        return error_wrap(err, "backupname");
    if (place_exists(move->to) && !args->force)
        return error_set(err, "%s exists; force would replace it", path);
    plan_change(plan, "moved", place->path, move->to->path);
    return 0;
}

void obstacle_claim(const struct claims *claims, const struct state *state)
{
    const char *name = arg_text(claims->arena, map_get(state->args, "backupname"));
    if (name && *state->name == '/')
        claim_entry(claims, path_beside(claims->arena, state->name, name));
}
