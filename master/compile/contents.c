#include "master/compile/contents.h"

#include "common/encode.h"
#include "common/suggest.h"
#include "common/utf8.h"
#include "master/compile/content_job.h"
#include "master/compile/sls.h"
#include "master/compile/world.h"
#include "master/template/salt_merge.h"
#include "states/patterns.h"
#include "states/validate.h"

/* The path in a salt:// URL, or NULL for any other source. A source with its hash is a map of one entry. */
static const char *salt_path(struct arena *arena, const struct value *source)
{
    const char *url = value_text(value_is(source, VALUE_MAP) ? value_key_at(source, 0) : source);
    if (!url || !starts_with(url, SALT_URL))
        return NULL;
    char *path = arena_alloc(arena, strlen(url), 1), *end = path;
    for (const char *c = url + strlen(SALT_URL); *c && !streq(c, "?saltenv=base"); c++)
        if (*c != '/' || c[-1] != '/')
            *end++ = *c;
    return path;
}

/* The paths under salt:// that source stands for, added to the map found, each under the name of its content.
 * A link or an empty directory is there as in struct tree_file. */
static void find_files(const struct job *job, enum content_kind kind, const char *path, struct value *found)
{
    struct files *files = job->subject->files;
    if (kind != CONTENT_TREE) {
        if (site_class_file(files_site(files), path))
            map_set_text(found, "", path);
        return;
    }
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
static int add_tree(struct job *job, const struct value *found, struct error *err)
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

static int no_source(const struct job *job, const struct value *source, struct error *err)
{
    const char *path = salt_path(job->scratch, source);
    if (!path || value_has_secret(source))
        return error_at(err, source->pos, "no source of '%s' exists", state_shown_id(job->state));
    struct suggestion near = { .word = path };
    FOR_EACH_ITEM(each, files_paths(job->subject->files))
        suggest_offer(&near, value_text(each));
    return error_at(err, source->pos, SALT_URL "%s does not exist%s", path, suggest_hint(&near));
}

/* A node cannot read a file of sums under salt://, so it gets the text, which it knows by its newline. */
static int fill_sums(struct job *job, struct error *err)
{
    const struct value *hash = job_argument(job, "source_hash");
    const char *path = hash ? salt_path(job->scratch, hash) : NULL;
    if (!path)
        return 0;
    const struct tree_file *file = site_class_file(files_site(job->subject->files), path);
    if (!file)
        return no_source(job, hash, err);
    if (file->large)
        return error_at(err, hash->pos, "%s is too large for a file of sums", file->path);
    job->sums = value_string(job->filler->draft->arena, arena_printf(job->scratch, "%s\n", file->content.data));
    return 0;
}

static int fill_from_source(struct job *job, enum content_kind kind, const struct value *source, struct error *err)
{
    struct arena *arena = job->filler->draft->arena;
    bool several = source->type == VALUE_LIST;
    struct value *remote = value_list(job->scratch), *found = value_map(job->scratch);
    for (size_t i = 0; i < (several ? value_count(source) : 1) && value_count(found) == 0; i++) {
        job->provenance->source = several ? value_at(source, i) : source;
        const char *path = salt_path(job->scratch, job->provenance->source);
        path ? find_files(job, kind, path, found) : list_add(remote, job->provenance->source);
    }
    if (value_count(remote) == 0 && value_count(found) == 0)
        return no_source(job, source, err);
    if (value_count(remote) > 0 && (job->templated || kind == CONTENT_TREE))
        return error_at(err, source->pos, "%s on the master, so the source must be under " SALT_URL,
                        job->templated ? "templates render" : "a tree is read");
    if (value_count(remote) > 0 && value_count(found) > 0 && kind != CONTENT_SOURCE)
        return error_at(err, source->pos, "a " SALT_URL " source cannot follow one that only the node can look for");
    if (value_count(remote) > 0 && kind == CONTENT_SOURCE && fill_sums(job, err) < 0)
        return -1;
    if (value_count(found) > 0 && (kind == CONTENT_SOURCE || kind == CONTENT_TREE))
        list_add(remote, job->provenance->source);
    if (value_count(remote) > 0)
        job->remote = several ? value_copy(arena, remote) : source;
    if (value_count(found) == 0) {
        job->provenance->source = NULL;
        return 0;
    }
    return kind == CONTENT_TREE ? add_tree(job, found, err)
                                : job_add_file(job, "", map_text(found, ""), job->provenance->source, err);
}

static const char *const origins[] = { "source", "contents", "contents_pillar", "contents_grains" };

static bool is_used_up(const char *name)
{
    static const char *const others[] = { "contents_newline", "contents_delimiter",
                                          "allow_empty",      "template",
                                          "context",          "defaults" };
    for (size_t i = 0; i < COUNT(origins) + COUNT(others); i++)
        if (streq(name, i < COUNT(origins) ? origins[i] : others[i - COUNT(origins)]))
            return true;
    return false;
}

static const struct value *remaining_arguments(const struct job *job)
{
    struct value *args = value_map(job->filler->draft->arena);
    FOR_EACH_ENTRY(key, value, job->state->args) {
        if (job->sums && streq(value_text(key), "source_hash"))
            map_put(args, key, job->sums);
        else if (!is_used_up(value_text(key)))
            map_put(args, key, value);
        else if (job->remote && streq(value_text(key), "source"))
            map_put(args, key, job->remote);
    }
    return value_freeze(args);
}

static int fill(struct job *job, enum content_kind kind, struct error *err)
{
    const struct value *engine = job_argument(job, "template");
    job->templated = engine && template_truth(engine);
    if (job->templated && (!value_text(engine) || !streq(value_text(engine), "jinja")))
        return error_at(err, engine->pos, "the only template engine is 'jinja'");

    const char *origin = NULL;
    for (size_t i = 0; i < COUNT(origins); i++) {
        const struct value *written = job_argument(job, origins[i]);
        if (!written || (i == 0 && !template_truth(written)))
            continue;
        if (origin)
            return error_at(err, written->pos, "'%s' and '%s' both give the content; keep one", origin, origins[i]);
        origin = origins[i];
    }
    if (!origin)
        return 0;
    return streq(origin, "source") ? fill_from_source(job, kind, job_argument(job, origin), err)
                                   : job_add_argument(job, origin, err);
}

/* For test.check_pillar: the data stays on the master, and the node learns only the types of the keys it asks about. */
static int add_data_types(struct filler *filler, struct state *state, struct error *err)
{
    AUTO_ARENA struct arena *scratch = arena_new();
    struct arena *arena = filler->draft->arena;
    struct recorder recorder = { filler->subject, scratch };
    struct value *args = value_map(arena), *types = value_map(arena);
    FOR_EACH_ENTRY(name, keys, state->args) {
        map_put(args, name, keys);
        for (size_t i = 0; i < (keys->type == VALUE_LIST ? value_count(keys) : 1); i++) {
            const struct value *key = keys->type == VALUE_LIST ? value_at(keys, i) : keys;
            struct value *found = NULL;
            if (value_text(key) && fetch_path(&recorder, false, key, ":", &found, err) < 0)
                return error_locate(err, key->pos);
            if (found)
                map_put(types, key, value_string(arena, value_type_name(found->type)));
        }
    }
    map_set(args, DATA_TYPES_ARG, types);
    state->args = value_freeze(args);
    draft_add_reads(filler->draft, reads_keep(arena, &recorder));
    return 0;
}

static int add_urls(struct job *job, const struct value *value, struct error *err)
{
    FOR_EACH_ITEM(item, value)
        if (add_urls(job, item, err) < 0)
            return -1;
    const char *path = value_text(value) ? salt_path(job->scratch, value) : NULL;
    if (!path)
        return 0;
    if (!site_class_file(files_site(job->subject->files), path))
        return no_source(job, value, err);
    return job_add_file(job, arena_strdup(job->filler->draft->arena, value_text(value)), path, value, err);
}

static int add_text(struct job *job, const struct value *source, struct error *err)
{
    const char *path = salt_path(job->scratch, source);
    if (!path && job_flag(job, "template", false))
        return error_at(err, source->pos, "templates render on the master, so the source must be under " SALT_URL);
    if (path && !site_class_file(files_site(job->subject->files), path))
        return no_source(job, source, err);
    return path ? job_add_file(job, "", path, job->provenance->source = source, err) : 0;
}

/* For CONTENT_TEXTS and CONTENT_NAMED. */
static int add_texts(struct job *job, enum content_kind kind, struct error *err)
{
    struct arena *arena = job->filler->draft->arena;
    const struct value *engine = job_argument(job, "template"), *source = job_argument(job, "source");
    const struct value *sources = job_argument(job, "sources");
    job->templated = job_flag(job, "template", kind == CONTENT_TEXTS);
    if (job->templated && engine && (!value_text(engine) || !streq(value_text(engine), "jinja")))
        return error_at(err, engine->pos, "the only template engine is 'jinja'");
    if (kind == CONTENT_NAMED) {
        struct value *name = value_string(arena, job->state->name);
        name->secret = job->state->secrecy & SECRET_NAME;
        name->pos = job->state->pos;
        source = name;
    }
    if ((source && add_text(job, source, err) < 0) || (value_text(sources) && add_text(job, sources, err) < 0))
        return -1;
    FOR_EACH_ITEM(item, sources)
        if (add_text(job, item, err) < 0)
            return -1;
    struct value *args = value_map(arena);
    FOR_EACH_ENTRY(key, value, job->state->args)
        if (!streq(value_text(key), "context") && !streq(value_text(key), "defaults"))
            map_put(args, key, value);
    job->state->args = value_freeze(args);
    job->state->contents = job->contents;
    job->state->content_count = job->content_count;
    return 0;
}

static int add_dataset(struct job *job, struct error *err)
{
    const struct value *key = job_argument(job, "dataset_pillar");
    if (!key)
        return 0;
    struct arena *arena = job->filler->draft->arena;
    struct recorder recorder = { job->subject, job->scratch };
    struct value *found, *args = value_map(arena);
    if (fetch_path(&recorder, false, key, ":", &found, err) < 0)
        return error_locate(err, key->pos);
    if (!found || found->type == VALUE_NULL)
        return error_at(err, key->pos, "dataset_pillar: '%s' is not set for %s", shown(key), job->subject->node->name);
    /* The leaves too: the cached state outlives this node's data. */
    if (!(found = value_copy(arena, found)))
        return error_at(err, key->pos, "dataset_pillar: '%s' nests too deeply", shown(key));
    FOR_EACH_ENTRY(name, value, job->state->args)
        if (!streq(value_text(name), "dataset_pillar"))
            map_put(args, name, value);
    map_set(args, "dataset", found);
    job->state->args = value_freeze(args);
    job->state->secrecy |= value_has_secret(found) ? SECRET_BODY : 0;
    draft_add_reads(job->filler->draft, reads_keep(arena, &recorder));
    return 0;
}

static void default_source(struct arena *arena, struct state *state)
{
    const struct value *given = map_get(state->args, "source");
    if (given && given->type != VALUE_NULL)
        return;
    struct value *args = value_map(arena);
    struct value *source = value_bytes(arena, (struct bytes){ state->name, strcspn(state->name, " ") });
    source->pos = state->pos;
    source->secret = state->secrecy & SECRET_NAME;
    FOR_EACH_ENTRY(key, value, state->args)
        map_put(args, key, value);
    map_set(args, "source", source);
    state->args = value_freeze(args);
}

int contents_prepare(struct filler *filler, struct state *state, struct provenance *provenance, struct error *err)
{
    enum content_kind kind = state_content_kind(state->function);
    if (kind == CONTENT_NONE)
        return 0;
    if (kind == CONTENT_DATA_TYPES)
        return add_data_types(filler, state, err);
    if (kind == CONTENT_SCRIPT) {
        default_source(filler->draft->arena, state);
        kind = CONTENT_FILE;
    }
    AUTO_ARENA struct arena *scratch = arena_new_sized(KIB(4));
    struct job job = { filler, filler->subject, state, provenance, scratch };
    if (kind == CONTENT_DATASET)
        return add_dataset(&job, err);
    if (kind == CONTENT_TEXTS || kind == CONTENT_NAMED)
        return add_texts(&job, kind, err) < 0 ? error_locate(err, state->pos) : 0;
    if ((kind == CONTENT_URLS ? add_urls(&job, state->args, err) : fill(&job, kind, err)) < 0)
        return error_locate(err, state->pos);
    state->contents = job.contents;
    state->content_count = job.content_count;
    if (kind != CONTENT_URLS)
        state->args = remaining_arguments(&job);
    return 0;
}
