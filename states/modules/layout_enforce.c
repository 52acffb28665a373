/* layout_enforce.c - the part of layout.h that compares a layout with the host, and brings the host into line. */
#include "states/modules/file_keeper.h"
#include "states/modules/layout.h"

/* path had no links when it was noted, so one that is there now was put there to mislead. */
static int find_exactly(struct arena *arena, const struct host *host, const char *path, struct place **out,
                        struct error *err)
{
    if (place_find(arena, host, path, NO_FOLLOW, out, err) < 0)
        return -1;
    return streq((*out)->path, path) ? 0 : error_set(err, "a link has appeared on the way to %s", path);
}

/* One pass over the entries. */
struct pass {
    const struct host *host;
    const struct layout *layout;
    const char *top; /* where the top is for now */
    struct keeper *keeper;
    struct plan *plan;
    size_t differing;
};

static int locate(struct arena *arena, const struct pass *pass, const struct layout_entry *entry, struct place **out,
                  struct error *err)
{
    const char *path =
        *entry->path ? arena_printf(arena, "%s/%s", streq(pass->top, "/") ? "" : pass->top, entry->path) : pass->top;
    if (!pass->layout->follow)
        return find_exactly(arena, pass->host, path, out, err);
    if (place_find(arena, pass->host, path, entry->type == S_IFLNK ? NO_FOLLOW : FOLLOW, out, err) < 0)
        return -1;
    /* Of a link to another kind of thing, only the link is in the way. */
    bool fits = !place_exists(*out) || ((*out)->info.st_mode & S_IFMT) == entry->type;
    return fits ? 0 : place_find(arena, pass->host, path, NO_FOLLOW, out, err);
}

/* Sets write's content, which is NULL for a file whose bytes do not count, and where its xattrs come from. */
static int content_for(struct arena *arena, const struct pass *pass, const struct layout_entry *entry,
                       struct file_write *write, struct error *err)
{
    struct place *origin;
    write->content = entry->content;
    if (!entry->origin)
        return 0;
    if (find_exactly(arena, pass->host, entry->origin, &origin, err) < 0)
        return -1;
    write->xattrs_from = pass->layout->with_xattrs ? origin : NULL;
    return place_content(arena, origin, &write->content, err);
}

int layout_is_complete(const struct host *host, const struct layout *layout, struct error *err)
{
    struct pass pass = { host, layout, layout->top->path };
    for (size_t i = 0; i < layout->count; i++) {
        AUTO_ARENA struct arena *scratch = arena_new();
        struct place *place;
        if (locate(scratch, &pass, layout->entries[i], &place, err) < 0)
            return -1;
        if ((place->info.st_mode & S_IFMT) != layout->entries[i]->type)
            return 0;
    }
    return 1;
}

/* Counts a path that differs. Gives what goes before the names of its changes, or NULL if it is not listed. */
static const char *note(struct pass *pass, const char *path)
{
    if (pass->differing++ >= pass->layout->max_listed)
        return NULL;
    return *path ? arena_printf(pass->plan->arena, "%s ", path) : "";
}

/* Fails if something of another type is at place, and may not be removed. */
static int check_way(const struct layout *layout, const struct layout_entry *entry, const struct place *place,
                     struct error *err)
{
    bool clear = !place_exists(place) || (place->info.st_mode & S_IFMT) == entry->type;
    if (clear || layout->force || (layout->force_links && entry->type == S_IFLNK))
        return 0;
    return error_set(err, "a %s is in the way at %s", place_kind(place), place->path);
}

static int plan_making(struct pass *pass, struct layout_entry *entry, const struct place *place, struct error *err)
{
    entry->action = pass->layout->only_adjust ? ENTRY_SKIP : ENTRY_MAKE;
    if (entry->action == ENTRY_SKIP)
        return 0;
    if (check_way(pass->layout, entry, place, err) < 0)
        return -1;
    if (place_exists(place) && files_check_removable(pass->host, place, err) < 0)
        return -1;
    const char *prefix = note(pass, entry->path);
    if (prefix)
        plan_change(pass->plan, arena_printf(pass->plan->arena, "%stype", prefix), place_kind(place),
                    place_kind(&(struct place){ .info.st_mode = entry->type }));
    return 0;
}

static struct attributes attributes_or(struct attributes wanted, struct attributes fallback)
{
    return (struct attributes){ wanted.uid == UNDECLARED ? fallback.uid : wanted.uid,
                                wanted.gid == UNDECLARED ? fallback.gid : wanted.gid,
                                wanted.mode == UNDECLARED ? fallback.mode : wanted.mode };
}

/* Those of its fresh attributes that an entry which is there gets. Setuid and setgid go only with their owner. */
static struct attributes imposed(const struct layout *layout, const struct layout_entry *entry, const struct stat *info)
{
    struct attributes fresh = entry->fresh;
    if (layout->fresh_owners)
        return (struct attributes){ fresh.uid, fresh.gid, layout->fresh_modes ? fresh.mode : UNDECLARED };
    if (fresh.mode != UNDECLARED && entry->type == S_IFREG)
        fresh.mode &= ~((fresh.uid != info->st_uid ? S_ISUID : 0U) | (fresh.gid != info->st_gid ? S_ISGID : 0U));
    return (struct attributes){ UNDECLARED, UNDECLARED, layout->fresh_modes ? fresh.mode : UNDECLARED };
}

static int plan_existing(struct arena *scratch, struct pass *pass, struct layout_entry *entry,
                         const struct place *place, struct error *err)
{
    const struct layout *layout = pass->layout;
    struct file_write write = { 0 };
    const char *target = NULL;
    if (!layout->only_adjust && !layout->keep_content &&
        (content_for(scratch, pass, entry, &write, err) < 0 ||
         (entry->target && place_read_link(scratch, place, &target, err) < 0)))
        return -1;
    int same = write.content ? place_holds(place, write.content, err) : !target || streq(target, entry->target);
    if (same < 0)
        return -1;
    if (entry->parent && !layout->only_adjust && !layout->keep_content)
        entry->declared = attributes_or(entry->declared, imposed(layout, entry, &place->info));
    if (!target)
        entry->declared = attributes_for_found(pass->host, place, entry->declared);
    entry->action = !same ? ENTRY_REWRITE : attributes_differ(place, entry->declared) ? ENTRY_ADJUST : ENTRY_KEEP;
    const char *prefix = entry->action == ENTRY_KEEP ? NULL : note(pass, entry->path);
    if (!prefix)
        return 0;
    struct plan *plan = pass->plan;
    plan_attributes(pass->host, plan, prefix, place, entry->declared);
    if (!same && target)
        plan_change(plan, arena_printf(plan->arena, "%starget", prefix), target, entry->target);
    else if (!same)
        return plan_diff(plan, arena_printf(plan->arena, "%sdiff", prefix), place, write.content, layout->hide_diff,
                         err);
    return 0;
}

static int plan_entry(struct pass *pass, struct layout_entry *entry, struct error *err)
{
    AUTO_ARENA struct arena *scratch = arena_new();
    if (!owner_is_trusted(pass->host, entry->chooser) &&
        (entry->declared.uid == UNDECLARED || owner_is_trusted(pass->host, entry->declared.uid)))
        entry->declared.uid = entry->chooser;
    if (entry->parent && (entry->parent->action == ENTRY_MAKE || entry->parent->action == ENTRY_SKIP))
        return plan_making(pass, entry, &(struct place){ 0 }, err);
    struct place *place;
    if (locate(scratch, pass, entry, &place, err) < 0)
        return -1;
    return (place->info.st_mode & S_IFMT) == entry->type ? plan_existing(scratch, pass, entry, place, err)
                                                         : plan_making(pass, entry, place, err);
}

static int plan_stray(void *context, const struct place *place, unsigned depth, struct error *err)
{
    struct pass *pass = context;
    const char *path = path_below(pass->top, place->path);
    const struct layout_entry *entry = layout_find(pass->layout, path);
    if (entry)
        return entry->type == S_IFDIR ? VISIT_ENTER : VISIT_SKIP;
    if (depth == 1 && pass->layout->sweep == SWEEP_INSIDE)
        return VISIT_SKIP;
    if (keeper_keeps(pass->keeper, path))
        return VISIT_ENTER;
    if (files_check_removable(pass->host, place, err) < 0)
        return -1;
    list_add(pass->layout->strays, value_string(pass->layout->arena, place->path));
    const char *prefix = note(pass, path);
    if (prefix)
        plan_change(pass->plan, arena_printf(pass->plan->arena, "%stype", prefix), place_kind(place), NULL);
    return VISIT_SKIP;
}

int layout_plan(const struct host *host, struct layout *layout, struct plan *plan, struct error *err)
{
    struct pass pass = { host, layout, layout->top->path, .plan = plan };
    layout->strays = value_list(layout->arena);
    for (size_t i = 0; i < layout->count; i++)
        if (plan_entry(&pass, layout->entries[i], err) < 0)
            return -1;
    if (layout->sweep != SWEEP_NOTHING && S_ISDIR(layout->top->info.st_mode) && layout->entries[0]->type == S_IFDIR &&
        (keeper_new(host, plan, layout->top, layout->exclude, &pass.keeper, err) < 0 ||
         files_walk(host, layout->top, plan_stray, NULL, &pass, err) < 0))
        return -1;
    if (pass.differing > layout->max_listed)
        plan_total(plan, pass.differing);
    return 0;
}

static struct attributes attributes_for(const struct layout_entry *entry)
{
    return entry->action == ENTRY_MAKE ? attributes_or(entry->declared, entry->fresh) : entry->declared;
}

static int write_file(struct arena *arena, struct host *host, const struct pass *pass, const struct layout_entry *entry,
                      const struct place *place, struct error *err)
{
    /* A later entry of the original's path may have taken its place. */
    if (entry->same_as && entry->same_as->content == entry->content && entry->action == ENTRY_MAKE &&
        entry->same_as->action == ENTRY_MAKE) {
        struct place *original;
        if (locate(arena, pass, entry->same_as, &original, err) < 0)
            return -1;
        return files_make_hard_link(host, place, original, err);
    }
    struct file_write write = { .attributes = attributes_for(entry), .mtime = entry->mtime, .sparse = entry->sparse };
    if (content_for(arena, pass, entry, &write, err) < 0 ||
        (pass->layout->backup && file_back_up(host, place, backup_in_cache(arena, place), err) < 0))
        return -1;
    return files_write(host, place, &write, err);
}

static int apply_entry(struct host *host, const struct pass *pass, const struct layout_entry *entry, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct attributes wanted = attributes_for(entry);
    struct place *place;
    if (locate(arena, pass, entry, &place, err) < 0 || place_require_parent(place, err) < 0)
        return -1;
    /* Since the plan, another host may have been at a shared directory. */
    if (check_way(pass->layout, entry, place, err) < 0)
        return -1;
    if (entry->type == S_IFDIR && S_ISDIR(place->info.st_mode))
        return 0;
    if (entry->action == ENTRY_ADJUST && (place->info.st_mode & S_IFMT) != entry->type)
        return error_set(err, "%s was replaced while it was being looked at", place->path);
    if (entry->action == ENTRY_ADJUST)
        return files_set_attributes(host, place, wanted, err);
    bool in_the_way = place_exists(place) && (entry->type == S_IFDIR || S_ISDIR(place->info.st_mode));
    if (in_the_way && files_remove(host, place, err) < 0)
        return -1;
    if (entry->type == S_IFREG)
        return write_file(arena, host, pass, entry, place, err);
    if (entry->type == S_IFLNK)
        return files_make_link(host, place, entry->target, wanted, err);
    wanted.mode |= S_IRWXU;
    return files_make_directory(host, place, wanted, err);
}

/* A directory's own turn comes last, so that its mode does not shut out its entries. */
static int finish_directory(struct host *host, const struct pass *pass, const struct layout_entry *entry,
                            struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct attributes wanted = attributes_for(entry);
    struct place *place;
    if (entry->type != S_IFDIR || entry->action < ENTRY_ADJUST)
        return 0;
    if (locate(arena, pass, entry, &place, err) < 0)
        return -1;
    return S_ISDIR(place->info.st_mode) ? files_set_attributes(host, place, wanted, err)
                                        : error_set(err, "%s was replaced while it was being filled", place->path);
}

static int apply_entries(struct host *host, const struct layout *layout, const char *top, struct error *err)
{
    struct pass pass = { host, layout, top };
    for (size_t i = 0; i < layout->count; i++)
        if (layout->entries[i]->action >= ENTRY_ADJUST && apply_entry(host, &pass, layout->entries[i], err) < 0)
            return -1;
    for (size_t i = layout->count; i-- > 0;)
        if (finish_directory(host, &pass, layout->entries[i], err) < 0)
            return -1;
    return 0;
}

static int remove_path(struct host *host, const char *path, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct place *place;
    if (find_exactly(arena, host, path, &place, err) < 0)
        return -1;
    return place_exists(place) ? files_remove(host, place, err) : 0;
}

static int apply_at_once(struct host *host, const struct layout *layout, struct error *err)
{
    const char *path = files_draft_path(layout->arena, layout->top);
    struct place *draft;
    if (remove_path(host, path, err) == 0 && apply_entries(host, layout, path, err) == 0 &&
        find_exactly(layout->arena, host, path, &draft, err) == 0 &&
        (!place_exists(layout->top) || remove_path(host, layout->top->path, err) == 0) &&
        files_rename(host, draft, layout->top, err) == 0)
        return 0;
    struct error ignored;
    remove_path(host, path, &ignored);
    return -1;
}

int layout_apply(struct host *host, const struct layout *layout, struct error *err)
{
    const struct layout_entry *top = layout->entries[0];
    if (top->action == ENTRY_MAKE && files_make_parents(host, layout->top, layout->parents, err) < 0)
        return -1;
    if (layout->at_once && top->action == ENTRY_MAKE && top->type == S_IFDIR)
        return apply_at_once(host, layout, err);
    if (apply_entries(host, layout, layout->top->path, err) < 0)
        return -1;
    FOR_EACH_ITEM(path, layout->strays)
        if (remove_path(host, value_text(path), err) < 0)
            return -1;
    return 0;
}

void layout_foresee(struct host *host, const struct layout *layout)
{
    struct pass pass = { host, layout, layout->top->path };
    struct error ignored;
    if (layout->entries[0]->action == ENTRY_MAKE)
        files_foresee_parents(host, layout->top, layout->parents);
    for (size_t i = 0; i < layout->count; i++) {
        AUTO_ARENA struct arena *scratch = arena_new();
        const struct layout_entry *entry = layout->entries[i];
        struct file_write write = { 0 };
        struct place *place;
        if (entry->action < ENTRY_ADJUST)
            continue;
        if (locate(scratch, &pass, entry, &place, &ignored) < 0 ||
            (entry->action != ENTRY_ADJUST && content_for(scratch, &pass, entry, &write, &ignored) < 0))
            host->uncertain = true;
        else
            files_foresee(host, place, entry->type, attributes_for(entry), write.content,
                          entry->action == ENTRY_ADJUST ? NULL : entry->target);
    }
    FOR_EACH_ITEM(path, layout->strays)
        files_foresee_removal(host, &(struct place){ .path = value_text(path) });
}

int layout_apply_work(struct host *host, const void *args, struct plan *plan, struct error *err)
{
    (void)args;
    return layout_apply(host, plan->work, err);
}

void layout_foresee_work(struct host *host, const void *args, const struct plan *plan)
{
    (void)args;
    layout_foresee(host, plan->work);
}
