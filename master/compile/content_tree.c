/* content_tree.c - the files, links and directories below a salt:// path that a state such as file.recurse sends. */
#include "master/compile/content_job.h"
#include "master/compile/files.h"
#include "states/patterns.h"

void job_find_tree(const struct job *job, const char *path, struct value *found)
{
    struct files *files = job->subject->files;
    const char *prefix = !*path || ends_with(path, "/") ? path : arena_printf(job->scratch, "%s/", path);
    FOR_EACH_ITEM(each, files_paths(files))
        if (starts_with(value_text(each), prefix))
            map_set(found, value_text(each) + strlen(prefix), each);
    FOR_EACH_ITEM(root, site_class_roots(files_site(files))) {
        const char *top = arena_printf(job->scratch, "%s%s", value_text(root), prefix);
        struct tree below = tree_below(site_tree(files_site(files)), top);
        for (const struct tree_file *file = below.files; file < below.files + below.count; file++)
            if (ends_with(file->path, "/") && !map_get(found, file->path + strlen(top)))
                map_set_text(found, file->path + strlen(top), file->content.data);
    }
}

/* 1 if a path below the tree passes, else 0. */
static int is_selected(const struct tree_filter *selection, const struct patterns patterns[static 2], const char *path,
                       struct error *err)
{
    int64_t depth = 0;
    for (const char *c = path; *c; c++)
        depth += *c == '/';
    if (selection->max_depth.set && depth > selection->max_depth.value)
        return 0;
    int included = value_count(selection->include) > 0 ? patterns_match(&patterns[0], path, err) : 1;
    int excluded = included == 1 ? patterns_match(&patterns[1], path, err) : 0;
    return included < 0 || excluded < 0 ? -1 : included && !excluded;
}

/* Whether name, which found has, is a link's file or lies below a link. */
static bool is_reached_by_link(struct arena *arena, const struct value *found, const char *name)
{
    const char *marked = ends_with(name, "/") ? name : arena_printf(arena, "%s/", name);
    for (const char *slash = marked; (slash = strchr(slash, '/')); slash++) {
        const char *above = arena_copy(arena, marked, (size_t)(slash - marked) + 1), *target = map_text(found, above);
        if (target && *target && !streq(above, name))
            return true;
    }
    return false;
}

/* What the filter chooses from: found without what its links stand for, or without those, and perhaps directories. */
static const struct value *tree_candidates(struct arena *arena, const struct tree_filter *filter,
                                           const struct value *found)
{
    struct value *candidates = value_map(arena);
    FOR_EACH_ENTRY(key, item, found) {
        const char *name = value_text(key);
        bool shape = ends_with(name, "/"), link = shape && *value_text(item);
        if (!*name || (filter->links ? is_reached_by_link(arena, found, name) : link))
            continue;
        for (const char *slash = name; filter->directories && (slash = strchr(slash, '/')); slash++)
            map_set_text(candidates, arena_copy(arena, name, (size_t)(slash - name) + 1), "");
        if (!shape || link)
            map_put(candidates, key, item);
    }
    return candidates;
}

/* What is left out is neither rendered nor sent. */
int job_add_tree(struct job *job, const struct value *found, struct error *err)
{
    struct arena *arena = job->filler->draft->arena;
    struct tree_filter filter = { 0 };
    struct patterns patterns[2];
    if (args_bind(job->scratch, tree_filter_args, job->state->args, &filter, err) < 0 ||
        patterns_compile(job->scratch, filter.include, &patterns[0], err) < 0 ||
        patterns_compile(job->scratch, filter.exclude, &patterns[1], err) < 0)
        return -1;
    const struct value *candidates = tree_candidates(job->scratch, &filter, found);
    FOR_EACH_ENTRY(key, item, candidates) {
        const char *name = arena_strdup(arena, value_text(key));
        bool shape = ends_with(name, "/");
        int selected = is_selected(&filter, patterns, arena_copy(job->scratch, name, strlen(name) - shape), err);
        if (selected < 0 ||
            (selected && !shape && job_add_file(job, name, value_text(item), job->provenance->source, err) < 0))
            return -1;
        job->file = NULL;
        if (selected && shape)
            job_add_content(job, name, bytes_of(arena_strdup(arena, value_text(item))), digest_bytes(item->string));
    }
    return 0;
}
