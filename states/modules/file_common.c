#include "states/modules/file_common.h"

#include "common/diff.h"
#include "states/host/accounts.h"
#include "states/host/identity.h"

#include <fnmatch.h>
#include <inttypes.h>

const struct arg_spec owner_args[] = {
    { "user", ARG_FIELD, offsetof(struct owner_args, user), "The owner, by name or number." },
    { "group", ARG_FIELD, offsetof(struct owner_args, group), "The group, by name or number." },
    { 0 },
};

int attributes_resolve(const struct host *host, const struct owner_args *owner, struct number mode,
                       struct attributes *out, struct error *err)
{
    *out = NO_ATTRIBUTES;
    if (mode.set)
        out->mode = (uint32_t)mode.value;
    if (owner->user && uid_resolve(host, owner->user, &out->uid, err) < 0)
        return -1;
    return owner->group ? gid_resolve(host, owner->group, &out->gid, err) : 0;
}

struct attributes attributes_of_parents(struct attributes file, struct number dir_mode)
{
    if (dir_mode.set)
        file.mode = (uint32_t)dir_mode.value;
    else if (file.mode != UNDECLARED)
        file.mode = (file.mode & ACCESSPERMS) | S_IRWXU | (file.mode & S_IRWXG ? S_IXGRP : 0) |
                    (file.mode & S_IRWXO ? S_IXOTH : 0);
    return file;
}

int mode_or_keep(struct arena *arena, const char *name, const struct value *given, struct number *out,
                 struct error *err)
{
    *out = (struct number){ 0 };
    if (!given || (value_text(given) && strcasecmp(value_text(given), "keep") == 0))
        return given != NULL;
    struct value *one = value_map(arena);
    map_set(one, name, given);
    return args_bind(arena, (const struct arg_spec[]){ { name, ARG_MODE }, { 0 } }, one, out, err);
}

uint32_t content_mode(const struct content *content)
{
    return content->executable ? 0755 : 0644;
}

void plan_attributes(const struct host *host, struct plan *plan, const char *prefix, const struct place *place,
                     struct attributes wanted)
{
    struct arena *arena = plan->arena;
    const struct stat *info = &place->info;
    bool exists = place_exists(place);
    if (wanted.uid != UNDECLARED && (!exists || wanted.uid != info->st_uid))
        plan_change(plan, arena_printf(arena, "%suser", prefix), exists ? uid_label(arena, host, info->st_uid) : NULL,
                    uid_label(arena, host, wanted.uid));
    if (wanted.gid != UNDECLARED && (!exists || wanted.gid != info->st_gid))
        plan_change(plan, arena_printf(arena, "%sgroup", prefix), exists ? gid_label(arena, host, info->st_gid) : NULL,
                    gid_label(arena, host, wanted.gid));
    if (wanted.mode != UNDECLARED && !S_ISLNK(info->st_mode) && (!exists || wanted.mode != (info->st_mode & ALLPERMS)))
        plan_change(plan, arena_printf(arena, "%smode", prefix),
                    exists ? arena_printf(arena, "%04o", info->st_mode & ALLPERMS) : NULL,
                    arena_printf(arena, "%04o", wanted.mode));
}

void plan_total(struct plan *plan, size_t count)
{
    plan_change_text(plan, "entries", bytes_of(arena_printf(plan->arena, "%zu in all", count)));
}

static bool holds_password_hashes(const struct place *place)
{
    return fnmatch("/etc/shadow*", place->path, FNM_PATHNAME) == 0 ||
           fnmatch("/etc/gshadow*", place->path, FNM_PATHNAME) == 0 || path_below("/etc/tcb", place->path);
}

int plan_diff(struct plan *plan, const char *key, const struct place *place, const struct content *content, bool hidden,
              struct error *err)
{
    bool regular = S_ISREG(place->info.st_mode);
    uint64_t old_size = regular ? (uint64_t)place->info.st_size : 0;
    AUTO_BUF struct buf after = { 0 }, diff = { 0 };
    struct bytes before = bytes_of("");
    if (hidden || holds_password_hashes(place))
        buf_add_text(&diff, HIDDEN_DIFF);
    else if (MAX(old_size, content->size) > DIFF_MAX_INPUT)
        buf_printf(&diff, "\\ Binary or large: %" PRIu64 " bytes become %" PRIu64 "\n", old_size, content->size);
    else if ((regular && place_read(plan->arena, place, &before, err) < 0) || content_read(content, &after, err) < 0)
        return -1;
    diff_unified(before, buf_bytes(&after), MAX_DIFF, &diff);
    if (diff.length > 0)
        plan_change_text(plan, key, buf_bytes(&diff));
    return 0;
}

/* A host's first run makes files by the hundred, whose text would crowd edits and failures out of its report. */
static int plan_new_content(const struct host *host, const struct file_goal *goal, struct plan *plan, struct error *err)
{
    enum { FILES_SHOWN = 64 };
    const struct content *content = goal->write.content;
    if (host->files_written < FILES_SHOWN || goal->hide_diff)
        return plan_diff(plan, "diff", goal->place, content, goal->hide_diff, err);
    plan_change_text(plan, "diff",
                     bytes_of(arena_printf(plan->arena, "\\ A new file of %" PRIu64 " bytes\n", content->size)));
    return 0;
}

/* Leaves content in goal only if it is to be written. */
static int plan_content(const struct host *host, struct file_goal *goal, struct plan *plan, struct error *err)
{
    const struct place *place = goal->place;
    if (S_ISLNK(place->info.st_mode) && !goal->write.content)
        return 0;
    if (!S_ISREG(place->info.st_mode)) {
        plan_change(plan, "type", place_kind(place), "file");
        if (!goal->write.content)
            goal->write.content = content_of(plan->arena, bytes_of(""));
        return plan_new_content(host, goal, plan, err);
    }
    int same = goal->write.content ? place_holds(place, goal->write.content, err) : 1;
    if (same == 0)
        return plan_diff(plan, "diff", place, goal->write.content, goal->hide_diff, err);
    goal->write.content = NULL;
    return same < 0 ? -1 : 0;
}

int file_plan(const struct host *host, const struct file_goal *goal, struct plan *plan, struct error *err)
{
    const struct place *place = goal->place;
    if (place_exists(place) && !S_ISREG(place->info.st_mode) && !S_ISLNK(place->info.st_mode))
        return error_set(err, "%s is a %s, not a regular file", place->path, place_kind(place));
    if (!goal->make_parents && place_require_parent(place, err) < 0)
        return -1;
    struct file_goal *work = plan->work = NEW(plan->arena, struct file_goal);
    *work = *goal;
    plan_attributes(host, plan, "", place, goal->write.attributes);
    if (plan_content(host, work, plan, err) < 0)
        return -1;
    if (work->write.content && work->write.check_command && shell_check(plan->arena, host, NULL, err) < 0)
        return error_wrap(err, "check_cmd");
    return plan_conclude(plan, "the file is as declared");
}

/* It is named for the old file's last change, so that a write which keeps failing does not pile up copies. */
const char *backup_in_cache(struct arena *arena, const struct place *place)
{
    const struct timespec *changed = &place->info.st_ctim;
    return arena_printf(arena, BACKUP_DIRECTORY "%s_%" PRId64 "%03ld", place->path, (int64_t)changed->tv_sec,
                        changed->tv_nsec / 1000000);
}

/* The copy is a new file with the original's owner and mode, whatever was at its path before. */
int file_back_up(struct host *host, const struct place *place, const char *path, struct error *err)
{
    if (!S_ISREG(place->info.st_mode))
        return 0;
    AUTO_ARENA struct arena *arena = arena_new();
    const struct stat *info = &place->info;
    struct file_write write = { .attributes = { info->st_uid, info->st_gid, info->st_mode & ACCESSPERMS } };
    if (place_content(arena, place, &write.content, err) < 0)
        return error_wrap(err, "making the backup");
    bool own = path_below(BACKUP_DIRECTORY, path);
    AUTO_IDENTITY struct identity acting = own ? identity_suspend() : (struct identity){ 0 };
    struct place *copy;
    if ((own ? stash_prepare(arena, host, path, &copy, err) : place_find(arena, host, path, NO_FOLLOW, &copy, err)) <
            0 ||
        files_make_parents(host, copy, (struct attributes){ UNDECLARED, UNDECLARED, 0700 }, err) < 0)
        return error_wrap(err, "making the backup");
    copy->info = (struct stat){ 0 };
    return files_write(host, copy, &write, err) < 0 ? error_wrap(err, "making the backup") : 0;
}

int file_apply(struct host *host, const void *args, struct plan *plan, struct error *err)
{
    (void)args;
    const struct file_goal *goal = plan->work;
    if (!goal->write.content)
        return files_set_attributes(host, goal->place, goal->write.attributes, err);
    if (goal->backup && file_back_up(host, goal->place, goal->backup, err) < 0)
        return -1;
    if (files_make_parents(host, goal->place, goal->parents, err) < 0)
        return -1;
    return files_write(host, goal->place, &goal->write, err);
}

void file_foresee(struct host *host, const void *args, const struct plan *plan)
{
    (void)args;
    const struct file_goal *goal = plan->work;
    files_foresee_parents(host, goal->place, goal->parents);
    mode_t type = goal->write.content ? S_IFREG : goal->place->info.st_mode & S_IFMT;
    files_foresee(host, goal->place, type, goal->write.attributes, goal->write.content, NULL);
}
