/* file.managed */
#include "states/modules/file_common.h"

#include "common/clock.h"

#include <inttypes.h>

#define BACKUP_DIRECTORY "/var/cache/reeve/file_backup"

struct args {
    const char *path, *check_cmd, *tmp_ext, *backup;
    const struct value *source;
    struct owner_args owner;
    struct number mode, dir_mode;
    bool makedirs, replace, create, follow_symlinks, show_changes, show_diff;
};

#define FIELD(name) offsetof(struct args, name)
static const struct arg_spec table[] = {
    { "name", ARG_PATH, FIELD(path), "The file.", ARG_REQUIRED },
    { "source", ARG_TEXT, FIELD(source), "A salt:// URL, or a path on the node. Of a list, the first that exists.",
      ARG_LIST },
    { "contents", ARG_COMPILED, 0, "The text, or a list of its lines." },
    { "contents_pillar", ARG_COMPILED, 0, "The data key that holds the text." },
    { "contents_grains", ARG_COMPILED, 0, "The grain that holds the text." },
    { "contents_delimiter", ARG_COMPILED, 0, "What separates the parts of those keys. By default a colon." },
    { "contents_newline", ARG_COMPILED, 0, "Whether such a text gets a final newline. It does by default." },
    { "template", ARG_COMPILED, 0, "jinja, to render the content on the master." },
    { "context", ARG_COMPILED, 0, "Variables for the template." },
    { "defaults", ARG_COMPILED, 0, "Variables for the template that context overrides." },
    { "", ARG_GROUP, FIELD(owner), .group = owner_args },
    { "mode", ARG_MODE, FIELD(mode), "The permissions. A new file has 0644 by default." },
    { "makedirs", ARG_FLAG, FIELD(makedirs), "Make missing parents, with the file's owner." },
    { "dir_mode", ARG_MODE, FIELD(dir_mode), "Their permissions. By default mode, searchable by all who have any." },
    { "replace", ARG_FLAG, FIELD(replace), "If false, a file that exists keeps its content.", ARG_DEFAULT_ON },
    { "create", ARG_FLAG, FIELD(create), "If false, a missing file stays missing.", ARG_DEFAULT_ON },
    { "allow_empty", ARG_COMPILED, 0, "If false, an empty text is an error." },
    { "follow_symlinks", ARG_FLAG, FIELD(follow_symlinks), "If false, a link at name is replaced.", ARG_DEFAULT_ON },
    { "check_cmd", ARG_COMMAND, FIELD(check_cmd), "Must accept the new file, whose temporary path is added to it." },
    { "tmp_ext", ARG_WORD, FIELD(tmp_ext), "The ending of that path, for a command that needs one." },
    { "backup", ARG_TEXT, FIELD(backup), "minion, to keep old content below " BACKUP_DIRECTORY ".",
      .choices = "minion" },
    { "show_changes", ARG_FLAG, FIELD(show_changes), "If false, the diff is not shown.", ARG_DEFAULT_ON },
    { "show_diff", ARG_FLAG, FIELD(show_diff), "The same.", ARG_DEFAULT_ON },
    { "source_hash", ARG_REFUSED, 0, "sources are not downloaded; put the file below classes/" },
    { "skip_verify", ARG_REFUSED, 0, "sources are not downloaded; put the file below classes/" },
    { 0 },
};

/* NULL unless the source is on the node. */
static const char *local_path(const char *source)
{
    return starts_with(source, "file:///") ? source + strlen("file://") : *source == '/' ? source : NULL;
}

static int validate(struct arena *arena, const void *bound, struct error *err)
{
    (void)arena;
    const struct args *args = bound;
    FOR_EACH_ITEM(source, args->source)
        if (*value_text(source) && !starts_with(value_text(source), "salt://") && !local_path(value_text(source)))
            return error_set(err, "'source' must be a salt:// URL or an absolute path");
    return ends_with(args->path, "/") ? error_set(err, "'name' must not end in a slash") : 0;
}

static int read_source(const struct host *host, const struct value *sources, struct arena *arena,
                       const struct content **out, struct error *err)
{
    FOR_EACH_ITEM(source, sources) {
        const char *path = local_path(value_text(source));
        struct place *place;
        struct bytes bytes;
        if (!path)
            continue;
        if (place_find(arena, host, path, FOLLOW, &place, err) < 0 || place_read(arena, place, &bytes, err) < 0)
            return -1;
        if (place_exists(place)) {
            *out = content_of(arena, bytes);
            return 0;
        }
    }
    return error_missing(err, "the source does not exist");
}

static struct attributes parent_attributes(const struct args *args, struct attributes file)
{
    if (args->dir_mode.set)
        file.mode = (uint32_t)args->dir_mode.value;
    else if (args->mode.set)
        file.mode = (file.mode & ACCESSPERMS) | S_IRWXU | (file.mode & S_IRWXG ? S_IXGRP : 0) |
                    (file.mode & S_IRWXO ? S_IXOTH : 0);
    return file;
}

static int check(const struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    struct file_goal goal = {
        .write = { .check_command = args->check_cmd, .suffix = args->tmp_ext },
        .make_parents = args->makedirs,
        .hide_diff = !args->show_changes || !args->show_diff,
    };
    if (place_find(plan->arena, host, args->path, args->follow_symlinks ? FOLLOW : NO_FOLLOW, &goal.place, err) < 0)
        return -1;
    bool exists = place_exists(goal.place);
    if (!exists && !args->create)
        return plan_conclude(plan, "the file is missing, and create is false");
    if (attributes_resolve(host, &args->owner, args->mode, &goal.write.attributes, err) < 0)
        return -1;
    goal.parents = parent_attributes(args, goal.write.attributes);
    if (args->replace || !S_ISREG(goal.place->info.st_mode)) {
        if (plan->state->content_count > 0)
            goal.write.content = plan->state->contents;
        else if (args->source && read_source(host, args->source, plan->arena, &goal.write.content, err) < 0)
            return -1;
    }
    if (args->backup)
        goal.backup = arena_printf(plan->arena, BACKUP_DIRECTORY "%s_%" PRId64, goal.place->path, clock_wall());
    return file_plan(host, &goal, plan, err);
}

const struct state_type state_file_managed = {
    .function = "file.managed",
    .summary = "A regular file has the declared content, owner and mode.",
    .args = table,
    .args_size = sizeof(struct args),
    .content = CONTENT_FILE,
    .validate = validate,
    .check = check,
    .apply = file_apply,
    .foresee = file_foresee,
};
