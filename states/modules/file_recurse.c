/* file.recurse */
#include "states/modules/layout.h"
#include "states/patterns.h"

struct args {
    const char *path, *backup;
    const struct value *source, *file_mode;
    struct tree_filter selection;
    struct owner_args owner;
    struct number dir_mode, sym_mode;
    bool clean, force_symlinks, replace, show_changes, show_diff, without_effect;
};

#define FIELD(name) offsetof(struct args, name)
static const struct arg_spec table[] = {
    { "name", ARG_PATH, FIELD(path), "The directory.", ARG_REQUIRED },
    { "source", ARG_TEXT, FIELD(source), "A directory under salt://. Of a list, the first that exists.",
      ARG_REQUIRED | ARG_LIST },
    { "", ARG_GROUP, FIELD(selection), .group = tree_filter_args },
    { "template", ARG_COMPILED, 0, "jinja, to render each file on the master." },
    { "context", ARG_COMPILED, 0, "Variables for the templates." },
    { "defaults", ARG_COMPILED, 0, "Variables for the templates that context overrides." },
    { "", ARG_GROUP, FIELD(owner), .group = owner_args },
    { "dir_mode", ARG_MODE, FIELD(dir_mode), "The permissions of the directories. New ones have 0755 by default." },
    { "file_mode", ARG_ANY, FIELD(file_mode), "Those of the files; keep is 0755 for an executable source, else 0644." },
    { "clean", ARG_FLAG, FIELD(clean), "Remove what is in the way, and all below name that no state manages." },
    { "replace", ARG_FLAG, FIELD(replace), "If false, files that exist keep their content.", ARG_DEFAULT_ON },
    { "backup", ARG_TEXT, FIELD(backup), "minion, to keep old content below " BACKUP_DIRECTORY ".",
      .choices = "minion" },
    { "show_changes", ARG_FLAG, FIELD(show_changes), "If false, diffs are not shown.", ARG_DEFAULT_ON },
    { "show_diff", ARG_FLAG, FIELD(show_diff), "The same.", ARG_DEFAULT_ON },
    { "makedirs", ARG_FLAG, FIELD(without_effect), "Has no effect: missing parents are always made." },
    { "keep_source", ARG_FLAG, FIELD(without_effect), "Has no effect: the files come with the catalog." },
    { "force_symlinks", ARG_FLAG, FIELD(force_symlinks), "Remove what is in the way of a link." },
    { "sym_mode", ARG_MODE, FIELD(sym_mode), "Has no effect: Linux gives links no mode." },
    { 0 },
};

static int validate(struct arena *arena, const void *bound, struct error *err)
{
    const struct args *args = bound;
    struct patterns patterns;
    struct number mode;
    if (value_count(args->source) == 0)
        return error_set(err, "'source' is empty");
    if (patterns_compile(arena, args->selection.include, &patterns, err) < 0 ||
        patterns_compile(arena, args->selection.exclude, &patterns, err) < 0)
        return -1;
    return mode_or_keep(arena, "file_mode", args->file_mode, &mode, err) < 0 ? -1 : 0;
}

/* The compiler has made the selection. */
static int add_contents(struct layout *layout, const struct args *args, const struct state *state, struct error *err)
{
    struct number mode;
    int keep = mode_or_keep(layout->arena, "file_mode", args->file_mode, &mode, err);
    if (layout_add(layout, (struct layout_entry){ "", S_IFDIR, layout->directories, NO_ATTRIBUTES }, err) < 0)
        return -1;
    for (size_t i = 0; i < state->content_count; i++) {
        const struct content *content = &state->contents[i];
        struct layout_entry entry = { content->name, S_IFDIR, layout->directories, NO_ATTRIBUTES };
        if (ends_with(content->name, "/")) {
            entry.path = arena_copy(layout->arena, content->name, strlen(content->name) - 1);
            struct bytes target;
            if (content_bytes(layout->arena, content, &target, err) < 0)
                return -1;
            entry.type = target.length > 0 ? S_IFLNK : S_IFDIR;
            entry.target = target.length > 0 ? target.data : NULL;
        } else {
            entry.type = S_IFREG;
            entry.content = content;
            entry.declared.mode = keep ? content_mode(content) : mode.set ? (uint32_t)mode.value : UNDECLARED;
        }
        if (layout_add(layout, entry, err) < 0)
            return -1;
    }
    return 0;
}

static int check(const struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    struct place *top;
    if (layout_find_top(plan->arena, host, args->path, &top, err) < 0)
        return -1;
    struct layout *layout = plan->work = layout_new(plan->arena, top);
    if (attributes_resolve(host, &args->owner, args->dir_mode, &layout->directories, err) < 0)
        return -1;
    layout->parents = layout->directories;
    layout->follow = true;
    layout->force = args->clean && args->replace;
    layout->force_links = args->force_symlinks;
    layout->keep_content = !args->replace;
    layout->backup = args->backup != NULL;
    layout->hide_diff = !args->show_changes || !args->show_diff;
    layout->sweep = args->clean ? SWEEP_ALL : SWEEP_NOTHING;
    layout->exclude = args->selection.exclude;
    if (add_contents(layout, args, plan->state, err) < 0 || layout_plan(host, layout, plan, err) < 0)
        return -1;
    return plan_conclude(plan, "the directory is as declared");
}

/* Links below name are followed, so a file may lie outside it. */
static void claim(const struct claims *claims, const struct state *state)
{
    claim_name(claims, state);
    for (size_t i = 0; i < state->content_count; i++) {
        const struct content *content = &state->contents[i];
        const char *path = arena_printf(claims->arena, "%s/%s", state->name, content->name);
        if (!ends_with(path, "/"))
            claim_path(claims, path);
        else if (content->size > 0) /* a link, and no directory */
            claim_entry(claims, path);
    }
}

const struct state_type state_file_recurse = {
    .function = "file.recurse",
    .summary = "A directory holds the files of one under salt://.",
    .args = table,
    .args_size = sizeof(struct args),
    .content = CONTENT_TREE,
    .takes_runas = true,
    .validate = validate,
    .check = check,
    .apply = layout_apply_work,
    .foresee = layout_foresee_work,
    .claim = claim,
};
