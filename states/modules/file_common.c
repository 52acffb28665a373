#include "states/modules/file_common.h"

#include "common/diff.h"
#include "states/host/accounts.h"

#include <inttypes.h>

#define MAX_DIFF KIB(64)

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

const struct content *content_of(struct arena *arena, struct bytes bytes)
{
    struct content *content = NEW(arena, struct content);
    *content = (struct content){ .name = "", .size = bytes.length, .digest = digest_bytes(bytes), .data = bytes.data };
    return content;
}

static int plan_diff(const struct file_goal *goal, struct plan *plan, struct error *err)
{
    const struct place *place = goal->place;
    const struct content *content = goal->write.content;
    bool regular = S_ISREG(place->info.st_mode);
    uint64_t old_size = regular ? (uint64_t)place->info.st_size : 0;
    AUTO_BUF struct buf after = { 0 }, diff = { 0 };
    struct bytes before = bytes_of("");
    if (goal->hide_diff)
        buf_add_text(&diff, "\\ The diff is not shown\n");
    else if (MAX(old_size, content->size) > DIFF_MAX_INPUT)
        buf_printf(&diff, "\\ Binary or large: %" PRIu64 " bytes become %" PRIu64 "\n", old_size, content->size);
    else if ((regular && place_read(plan->arena, place, &before, err) < 0) || content_read(content, &after, err) < 0)
        return -1;
    diff_unified(before, buf_bytes(&after), MAX_DIFF, &diff);
    if (diff.length > 0)
        plan_change_text(plan, "diff", buf_bytes(&diff));
    return 0;
}

/* Leaves content in goal only if it is to be written. */
static int plan_content(struct file_goal *goal, struct plan *plan, struct error *err)
{
    const struct place *place = goal->place;
    if (!S_ISREG(place->info.st_mode)) {
        plan_change(plan, "type", place_kind(place), "file");
        if (!goal->write.content)
            goal->write.content = content_of(plan->arena, bytes_of(""));
        return plan_diff(goal, plan, err);
    }
    int same = goal->write.content ? place_holds(place, goal->write.content, err) : 1;
    if (same == 0)
        return plan_diff(goal, plan, err);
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
    if (plan_content(work, plan, err) < 0)
        return -1;
    if (work->write.content && work->write.check_command && shell_check(plan->arena, host, NULL, err) < 0)
        return error_wrap(err, "check_cmd");
    return plan_conclude(plan, "the file is as declared");
}

const char *backup_ending(const struct value *backup)
{
    const char *ending = backup && backup->type != VALUE_NULL ? value_text(backup) : ".bak";
    return ending && *ending ? ending : NULL;
}

/* The copy is a new file with the original's owner and mode, whatever was at its path before. */
static int back_up(struct arena *arena, struct host *host, const struct file_goal *goal, struct error *err)
{
    const struct stat *info = &goal->place->info;
    struct bytes old;
    struct place *copy;
    if (place_read(arena, goal->place, &old, err) < 0 ||
        place_find(arena, host, goal->backup, NO_FOLLOW, &copy, err) < 0 ||
        files_make_parents(host, copy, (struct attributes){ UNDECLARED, UNDECLARED, 0700 }, err) < 0)
        return -1;
    struct file_write write = { content_of(arena, old), { info->st_uid, info->st_gid, info->st_mode & ACCESSPERMS } };
    copy->info = (struct stat){ 0 };
    return files_write(host, copy, &write, err);
}

int file_apply(struct host *host, const void *args, struct plan *plan, struct error *err)
{
    (void)args;
    const struct file_goal *goal = plan->work;
    if (!goal->write.content)
        return files_set_attributes(host, goal->place, goal->write.attributes, err);
    if (goal->backup && S_ISREG(goal->place->info.st_mode) && back_up(plan->arena, host, goal, err) < 0)
        return error_wrap(err, "making the backup");
    if (files_make_parents(host, goal->place, goal->parents, err) < 0)
        return -1;
    return files_write(host, goal->place, &goal->write, err);
}

void file_foresee(struct host *host, const void *args, const struct plan *plan)
{
    (void)args;
    const struct file_goal *goal = plan->work;
    files_foresee_parents(host, goal->place, goal->parents);
    files_foresee(host, goal->place, S_IFREG, goal->write.attributes, goal->write.content, NULL);
}

struct bytes line_take(struct bytes *text)
{
    const char *newline = memchr(text->data, '\n', text->length);
    struct bytes line = { text->data, newline ? (size_t)(newline - text->data) + 1 : text->length };
    *text = (struct bytes){ text->data + line.length, text->length - line.length };
    return line;
}

const char *line_ending(struct bytes text)
{
    struct bytes line = line_take(&text);
    return line.length >= 2 && memcmp(line.data + line.length - 2, "\r\n", 2) == 0 ? "\r\n" : "\n";
}
