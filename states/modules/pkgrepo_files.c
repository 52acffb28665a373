/* pkgrepo_files.c - the files of repositories as lines, and the planned edits of them. */
#include "states/modules/edit.h"
#include "states/modules/pkgrepo.h"

struct repo_edit {
    struct plan plan;      /* of a file that is written, or else ... */
    struct place *removal; /* ... one that goes */
};

int repo_file_read(struct arena *arena, const struct host *host, const char *path, struct repo_file *out,
                   struct error *err)
{
    struct bytes text;
    if (host_read(arena, host, path, &text, err) < 0)
        return -1;
    *out = (struct repo_file){ path, value_list(arena) };
    while (text.length > 0)
        list_add(out->lines, value_bytes(arena, line_take(&text)));
    return 0;
}

int repo_files_read(struct arena *arena, const struct host *host, const char *first, const char *directory,
                    const char *const *endings, struct repo_file **out, size_t *count, struct error *err)
{
    struct place *place = NULL;
    struct value *names = NULL, *paths = value_list(arena);
    if (directory && (place_find(arena, host, directory, FOLLOW, &place, err) < 0 ||
                      (place_exists(place) && place_list(arena, host, place, &names, err) < 0)))
        return -1;
    if (first)
        list_add(paths, value_string(arena, first));
    FOR_EACH_ITEM(name, names)
        for (const char *const *ending = endings; *ending; ending++)
            if (ends_with(value_text(name), *ending) && *value_text(name) != '.')
                list_add(paths, value_string(arena, arena_printf(arena, "%s/%s", directory, value_text(name))));
    *count = value_count(paths);
    *out = NEW_ARRAY(arena, struct repo_file, *count);
    for (size_t i = 0; i < *count; i++)
        if (repo_file_read(arena, host, value_text(value_at(paths, i)), &(*out)[i], err) < 0)
            return -1;
    return 0;
}

void repo_file_insert(struct arena *arena, struct repo_file *file, size_t index, const char *line)
{
    const char *ending = value_count(file->lines) > 0 ? line_ending(value_at(file->lines, 0)->string) : "\n";
    const char *previous = index > 0 ? value_text(value_at(file->lines, index - 1)) : "\n";
    if (!ends_with(previous, "\n"))
        list_replace(file->lines, index - 1, value_string(arena, arena_printf(arena, "%s%s", previous, ending)));
    list_insert(file->lines, index, value_string(arena, arena_printf(arena, "%s%s", line, ending)));
    file->edited = true;
}

void repo_file_delete(struct repo_file *file, size_t index)
{
    value_remove_at(file->lines, index);
    file->edited = true;
}

static int plan_write(const struct host *host, const char *path, struct bytes bytes, bool secret, struct plan *plan,
                      struct error *err)
{
    struct repo_work *work = plan->work;
    struct repo_edit edit = { plan_aside(plan) };
    bytes.data = arena_copy(plan->arena, bytes.data, bytes.length);
    struct file_goal goal = { .write = { content_of(plan->arena, bytes), NO_ATTRIBUTES },
                              .make_parents = true,
                              .parents = NO_ATTRIBUTES,
                              .hide_diff = secret || diff_may_show_secret(plan, path) };
    goal.write.attributes.mode = secret ? 0600 : UNDECLARED;
    if (place_find(plan->arena, host, path, FOLLOW, &goal.place, err) < 0 ||
        file_plan(host, &goal, &edit.plan, err) < 0)
        return -1;
    if (edit.plan.verdict != VERDICT_CHANGE)
        return 0;
    plan_change_text(plan, path, map_bytes(edit.plan.changes, "diff"));
    PUSH(plan->arena, work->edits, work->edit_count, edit);
    return 0;
}

int repo_plan_bytes(const struct host *host, const char *path, struct bytes bytes, struct plan *plan, struct error *err)
{
    return plan_write(host, path, bytes, false, plan, err);
}

int repo_plan_secret(const struct host *host, const char *path, struct bytes bytes, struct plan *plan,
                     struct error *err)
{
    return plan_write(host, path, bytes, true, plan, err);
}

int repo_plan_removal(const struct host *host, const char *path, struct plan *plan, struct error *err)
{
    struct repo_work *work = plan->work;
    struct repo_edit edit = { 0 };
    if (place_find(plan->arena, host, path, NO_FOLLOW, &edit.removal, err) < 0)
        return -1;
    if (!place_exists(edit.removal) || S_ISDIR(edit.removal->info.st_mode))
        return 0;
    plan_change(plan, path, place_kind(edit.removal), NULL);
    PUSH(plan->arena, work->edits, work->edit_count, edit);
    return 0;
}

int repo_plan_file(const struct host *host, const struct repo_file *file, struct plan *plan, struct error *err)
{
    if (!file->edited)
        return 0;
    if (file->remove)
        return repo_plan_removal(host, file->path, plan, err);
    AUTO_BUF struct buf text = { 0 };
    FOR_EACH_ITEM(line, file->lines)
        buf_add(&text, line->string.data, line->string.length);
    return repo_plan_bytes(host, file->path, buf_bytes(&text), plan, err);
}

int repo_apply_edits(struct host *host, const void *args, struct plan *plan, struct error *err)
{
    const struct repo_work *work = plan->work;
    for (struct repo_edit *edit = work->edits; edit < work->edits + work->edit_count; edit++)
        if ((edit->removal ? files_remove(host, edit->removal, err) : file_apply(host, args, &edit->plan, err)) < 0)
            return -1;
    return 0;
}

void repo_foresee_edits(struct host *host, const void *args, const struct plan *plan)
{
    const struct repo_work *work = plan->work;
    for (const struct repo_edit *edit = work->edits; edit < work->edits + work->edit_count; edit++)
        edit->removal ? files_foresee_removal(host, edit->removal) : file_foresee(host, args, &edit->plan);
}
