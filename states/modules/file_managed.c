/* file.managed */
#include "states/host/marks.h"
#include "states/modules/file_common.h"
#include "states/modules/source.h"
#include "states/texts.h"
#include "states/validate.h"

struct args {
    const char *path, *check_cmd, *tmp_dir, *tmp_ext, *backup, *attrs;
    struct source_args source;
    struct owner_args owner;
    const struct value *mode, *selinux;
    struct number dir_mode;
    bool makedirs, replace, create, follow_symlinks, show_changes, show_diff;
};

#define FIELD(name) offsetof(struct args, name)
static const struct arg_spec table[] = {
    { "name", ARG_PATH, FIELD(path), "The file.", ARG_REQUIRED },
    { "", ARG_GROUP, FIELD(source), .group = source_args },
    { "contents", ARG_COMPILED, 0, "The text, or a list of its lines." },
    { "contents_pillar", ARG_COMPILED, 0, "The data key that holds the text." },
    { "contents_grains", ARG_COMPILED, 0, "The grain that holds the text." },
    { "contents_delimiter", ARG_COMPILED, 0, "What separates the parts of those keys. By default a colon." },
    { "contents_newline", ARG_COMPILED, 0, "Whether such a text gets a final newline. It does by default." },
    { "encoding", ARG_COMPILED, 0, "The encoding that such a text is written in, such as latin-1 or utf-16." },
    { "encoding_errors", ARG_COMPILED, 0,
      "For a character that it lacks: strict, ignore, replace, backslashreplace or xmlcharrefreplace." },
    { "template", ARG_COMPILED, 0, "jinja, to render the content on the master." },
    { "context", ARG_COMPILED, 0, "Variables for the template." },
    { "defaults", ARG_COMPILED, 0, "Variables for the template that context overrides." },
    { "", ARG_GROUP, FIELD(owner), .group = owner_args },
    { "mode", ARG_ANY, FIELD(mode), "The permissions, or keep for the source's. A new file has 0644 by default." },
    { "attrs", ARG_TEXT, FIELD(attrs), "All of its flags, in chattr's letters. i and a are lifted for a change." },
    { "selinux", ARG_PAIRS, FIELD(selinux),
      "Parts of its label: seuser, serole, setype and serange. The policy's rules are not changed." },
    { "makedirs", ARG_FLAG, FIELD(makedirs), "Make missing parents, with the file's owner." },
    { "dir_mode", ARG_MODE, FIELD(dir_mode), "Their permissions. By default mode, searchable by all who have any." },
    { "dirmode", ARG_COMPILED, 0, "No effect, as in Salt: a public formula has this misspelling of dir_mode." },
    { "replace", ARG_FLAG, FIELD(replace), "If false, a file that exists keeps its content.", ARG_DEFAULT_ON },
    { "create", ARG_FLAG, FIELD(create), "If false, a missing file stays missing.", ARG_DEFAULT_ON },
    { "allow_empty", ARG_COMPILED, 0, "If false, an empty text is an error." },
    { "follow_symlinks", ARG_FLAG, FIELD(follow_symlinks),
      "If false, a link at name is replaced if content is declared and replace is true. Else it gets only the owner.",
      ARG_DEFAULT_ON },
    { "check_cmd", ARG_COMMAND, FIELD(check_cmd), "Must accept the new file, whose temporary path is added to it." },
    { "tmp_dir", ARG_TEXT, FIELD(tmp_dir), "The directory of that path. By default the file's." },
    { "tmp_ext", ARG_TEXT, FIELD(tmp_ext), "The ending of that path, for a command that needs one." },
    { "backup", ARG_TEXT, FIELD(backup), "minion, to keep old content below " BACKUP_DIRECTORY ".",
      .choices = "minion" },
    { "show_changes", ARG_FLAG, FIELD(show_changes), "If false, the diff is not shown.", ARG_DEFAULT_ON },
    { "show_diff", ARG_FLAG, FIELD(show_diff), "The same.", ARG_DEFAULT_ON },
    { 0 },
};

static const char *const label_parts[] = { "seuser", "serole", "setype", "serange" };

struct work {
    struct file_goal *goal;
    struct source source;
    const char *old_flags; /* NULL unless attrs is declared */
};

static int validate(struct arena *arena, const void *bound, struct error *err)
{
    const struct args *args = bound;
    struct number mode;
    int keep = mode_or_keep(arena, "mode", args->mode, &mode, err);
    if (keep < 0 || source_validate(arena, &args->source, err) < 0)
        return -1;
    if (keep && !source_is_given(&args->source))
        return error_set(err, "'mode' can be keep only with a source");
    if (args->attrs && !is_made_of(args->attrs, FLAG_LETTERS))
        return error_set(err, "'attrs' must be made of the letters " FLAG_LETTERS);
    size_t known = 0;
    for (size_t i = 0; i < COUNT(label_parts); i++)
        known += map_get(args->selinux, label_parts[i]) != NULL;
    if (known < value_count(args->selinux))
        return error_set(err, "'selinux' takes only seuser, serole, setype and serange");
    if ((args->tmp_dir && *args->tmp_dir && *args->tmp_dir != '/') || (args->tmp_ext && strchr(args->tmp_ext, '/')))
        return error_set(err, "'tmp_dir' must be an absolute path, and 'tmp_ext' must have no slash");
    return ends_with(args->path, "/") ? error_set(err, "'name' must not end in a slash") : 0;
}

/* old, which may be NULL, with the declared parts put in. A part that neither has is a star. */
static const char *relabel(struct arena *arena, const struct args *args, const char *old)
{
    AUTO_BUF struct buf label = { 0 };
    old = old ? old : "*:*:*";
    for (size_t i = 0; i < COUNT(label_parts); i++) {
        const char *part = map_text(args->selinux, label_parts[i]);
        size_t length = i + 1 < COUNT(label_parts) ? strcspn(old, ":") : strlen(old); /* a range has colons */
        if (part || length > 0)
            buf_printf(&label, "%s%.*s", i ? ":" : "", (int)(part ? strlen(part) : length), part ? part : old);
        old += length + (old[length] == ':');
    }
    return arena_strdup(arena, buf_text(&label));
}

static int plan_label(const struct args *args, const struct place *place, struct plan *plan, struct error *err)
{
    const char *old = NULL;
    if (place->dir >= 0 && label_read(plan->arena, place, &old, err) < 0)
        return -1;
    const char *new = relabel(plan->arena, args, old);
    if (place->dir >= 0 && strchr(new, '*'))
        return error_set(err, "%s has no SELinux label to change a part of", place->path);
    if (!place_exists(place))
        plan_change(plan, "selinux", NULL, relabel(plan->arena, args, NULL));
    else if (!old || !streq(old, new))
        plan_change(plan, "selinux", old, new);
    return 0;
}

static int plan_marks(const struct args *args, const struct place *place, struct work *work, struct plan *plan,
                      struct error *err)
{
    if (args->attrs && flags_read(plan->arena, place, &work->old_flags, err) < 0)
        return -1;
    if (args->attrs && !streq(work->old_flags, flags_normalise(plan->arena, args->attrs)))
        plan_change(plan, "attrs", work->old_flags, flags_normalise(plan->arena, args->attrs));
    return value_count(args->selinux) > 0 ? plan_label(args, place, plan, err) : 0;
}

/* Gives the content, unless it is to be left alone, and the mode. */
static int find_content(const struct host *host, const struct args *args, struct file_goal *goal, struct work *work,
                        const struct plan *plan, struct number *mode, struct error *err)
{
    bool wanted = args->replace || !place_exists(goal->place);
    int keep = mode_or_keep(plan->arena, "mode", args->mode, mode, err);
    if (!source_is_given(&args->source)) {
        goal->write.content = wanted && plan->state->content_count > 0 ? plan->state->contents : NULL;
        return 0;
    }
    work->source.copy = goal->place;
    if ((wanted || keep) && source_find(host, &args->source, plan, &work->source, err) < 0)
        return -1;
    goal->write.content = wanted ? work->source.content : NULL;
    if (keep)
        *mode = work->source.mode;
    return keep && !mode->set ? error_set(err, "a download has no mode to keep") : 0;
}

static int check(const struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    struct work *work = plan->work = NEW(plan->arena, struct work);
    struct file_goal goal = {
        .write = { .check_command = args->check_cmd,
                   .suffix = args->tmp_ext && *args->tmp_ext ? args->tmp_ext : NULL,
                   .check_directory = args->tmp_dir && *args->tmp_dir ? args->tmp_dir : NULL },
        .make_parents = args->makedirs,
        .hide_diff = !args->show_changes || !args->show_diff,
    };
    if (place_find(plan->arena, host, args->path, args->follow_symlinks ? FOLLOW : NO_FOLLOW, &goal.place, err) < 0)
        return -1;
    if (!place_exists(goal.place) && !args->create)
        return plan_conclude(plan, "the file is missing, and create is false");
    struct number mode;
    if (find_content(host, args, &goal, work, plan, &mode, err) < 0 ||
        attributes_resolve(host, &args->owner, mode, &goal.write.attributes, err) < 0)
        return -1;
    if (S_ISLNK(goal.place->info.st_mode) && !goal.write.content && (args->attrs || args->selinux))
        return error_set(err, "%s stays a link, which is given neither attrs nor selinux", goal.place->path);
    goal.write.enforced = !place_exists(goal.place) && state_always_writes(plan->state);
    goal.parents = attributes_of_parents(goal.write.attributes, args->dir_mode);
    goal.backup = args->backup ? backup_in_cache(plan->arena, goal.place) : NULL;
    if (plan_marks(args, goal.place, work, plan, err) < 0 || file_plan(host, &goal, plan, err) < 0)
        return -1;
    work->goal = plan->work;
    plan->work = work;
    return 0;
}

static int apply_marks(struct arena *arena, struct host *host, const struct args *args, const char *path,
                       struct error *err)
{
    struct place *place;
    const char *old;
    if (place_find(arena, host, path, NO_FOLLOW, &place, err) < 0)
        return -1;
    if (!S_ISREG(place->info.st_mode))
        return error_set(err, "%s was replaced while it was being changed", path);
    if (value_count(args->selinux) > 0) {
        if (files_refuse_planted(host, place, err) < 0 || label_read(arena, place, &old, err) < 0 ||
            label_write(place, relabel(arena, args, old), err) < 0)
            return -1;
        files_sync_later(host, place);
    }
    return args->attrs ? flags_write(host, place, args->attrs, err) : 0;
}

static void remember(struct host *host, const void *bound, const struct plan *plan)
{
    const struct args *args = bound;
    const struct work *work = plan->work;
    source_remember(host, &args->source, plan, &work->source);
}

static int apply(struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    const struct work *work = plan->work;
    const struct place *place = work->goal->place;
    bool locked = work->old_flags && strpbrk(work->old_flags, "ai");
    if (locked && flags_write(host, place, "", err) < 0)
        return -1;
    if (file_apply(host, args, &(struct plan){ plan->arena, .work = work->goal }, err) < 0) {
        struct error ignored;
        if (locked)
            flags_write(host, place, work->old_flags, &ignored);
        return -1;
    }
    remember(host, args, plan);
    return args->attrs || args->selinux ? apply_marks(plan->arena, host, args, place->path, err) : 0;
}

static void foresee(struct host *host, const void *args, const struct plan *plan)
{
    const struct work *work = plan->work;
    file_foresee(host, args, &(struct plan){ plan->arena, .work = work->goal });
}

const struct state_type state_file_managed = {
    .function = "file.managed",
    .summary = "A regular file has the declared content, owner and mode.",
    .args = table,
    .args_size = sizeof(struct args),
    .content = CONTENT_SOURCE,
    .takes_runas = true,
    .validate = validate,
    .check = check,
    .apply = apply,
    .foresee = foresee,
    .remember = remember,
    .claim = claim_name,
};
