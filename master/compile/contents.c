#include "master/compile/contents.h"

#include "common/lists.h"
#include "common/suggest.h"
#include "common/words.h"
#include "master/compile/content_job.h"
#include "master/compile/files.h"
#include "master/data/settle.h"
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

static const struct tree_file *file_at(const struct job *job, const char *path)
{
    return site_class_file(files_site(job->subject->files), path);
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
    const struct tree_file *file = file_at(job, path);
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
    struct value *remote = value_list(job->scratch), *found = value_map(job->scratch);
    for (size_t i = 0; i < as_list_count(source) && value_count(found) == 0; i++) {
        job->provenance->source = as_list_at(source, i);
        const char *path = salt_path(job->scratch, job->provenance->source);
        if (!path)
            list_add(remote, job->provenance->source);
        else if (kind == CONTENT_TREE)
            job_find_tree(job, path, found);
        else if (file_at(job, path))
            map_set_text(found, "", path);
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
        job->remote = source->type == VALUE_LIST ? value_copy(arena, remote) : source;
    if (value_count(found) == 0) {
        job->provenance->source = NULL;
        return 0;
    }
    return kind == CONTENT_TREE ? job_add_tree(job, found, err)
                                : job_add_file(job, "", map_text(found, ""), job->provenance->source, err);
}

static const char *const origins[] = { "source", "contents", "contents_pillar", "contents_grains" };

static bool is_used_up(const char *name)
{
    static const char *const others[] = { "contents_newline", "contents_delimiter",
                                          "allow_empty",      "template",
                                          "context",          "defaults" };
    return WORD_IN(name, origins) || WORD_IN(name, others);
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

/* Sets job->templated. */
static int read_engine(struct job *job, bool by_default, struct error *err)
{
    const struct value *engine = job_argument(job, "template");
    job->templated = job_flag(job, "template", by_default);
    if (job->templated && engine && (!value_text(engine) || !streq(value_text(engine), "jinja")))
        return error_at(err, engine->pos, "the only template engine is 'jinja'");
    return 0;
}

static int fill(struct job *job, enum content_kind kind, struct error *err)
{
    if (read_engine(job, false, err) < 0)
        return -1;

    const char *origin = NULL;
    for (size_t i = 0; i < COUNT(origins); i++) {
        const struct value *written = job_argument(job, origins[i]);
        if (!written || (streq(origins[i], "source") && !template_truth(written)))
            continue;
        if (origin)
            return error_at(err, written->pos, "'%s' and '%s' both give the content; keep one", origin, origins[i]);
        origin = origins[i];
    }
    if (origin && (streq(origin, "source") ? fill_from_source(job, kind, job_argument(job, origin), err)
                                           : job_add_argument(job, origin, err)) < 0)
        return -1;
    job->state->args = remaining_arguments(job);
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
    if (!file_at(job, path))
        return no_source(job, value, err);
    return job_add_file(job, arena_strdup(job->filler->draft->arena, value_text(value)), path, value, err);
}

static int add_text(struct job *job, const struct value *source, struct error *err)
{
    const char *path = salt_path(job->scratch, source);
    if (!path && job_flag(job, "template", false))
        return error_at(err, source->pos, "templates render on the master, so the source must be under " SALT_URL);
    if (path && !file_at(job, path))
        return no_source(job, source, err);
    return path ? job_add_file(job, "", path, job->provenance->source = source, err) : 0;
}

/* The first length bytes of the state's name. */
static const struct value *name_as_source(const struct job *job, size_t length)
{
    struct value *source = value_bytes(job->filler->draft->arena, (struct bytes){ job->state->name, length });
    source->pos = job->state->pos;
    source->secret = job->state->secrecy & SECRET_NAME;
    return source;
}

/* For CONTENT_TEXTS and CONTENT_NAMED. */
static int add_texts(struct job *job, enum content_kind kind, struct error *err)
{
    struct arena *arena = job->filler->draft->arena;
    const struct value *source = job_argument(job, "source"), *sources = job_argument(job, "sources");
    if (read_engine(job, kind == CONTENT_TEXTS, err) < 0)
        return -1;
    if (kind == CONTENT_NAMED)
        source = name_as_source(job, strlen(job->state->name));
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
    return 0;
}

/* A script without a source is found by the first word of its name. */
static void default_source(struct job *job)
{
    if (job_argument(job, "source"))
        return;
    struct arena *arena = job->filler->draft->arena;
    struct value *args = shallow_copy(arena, job->state->args);
    map_set(args, "source", name_as_source(job, strcspn(job->state->name, " ")));
    job->state->args = value_freeze(args);
}

static int add_contents(struct job *job, enum content_kind kind, struct error *err)
{
    switch (kind) {
    case CONTENT_DATA_TYPES:
        return job_add_data_types(job, err);
    case CONTENT_DATASET:
        return job_add_dataset(job, err);
    case CONTENT_TEXTS:
    case CONTENT_NAMED:
        return add_texts(job, kind, err);
    case CONTENT_URLS:
        return add_urls(job, job->state->args, err);
    case CONTENT_SCRIPT:
        default_source(job);
        return fill(job, CONTENT_FILE, err);
    default:
        return fill(job, kind, err);
    }
}

int contents_prepare(struct filler *filler, struct state *state, struct provenance *provenance, struct error *err)
{
    enum content_kind kind = state_content_kind(state->function);
    if (kind == CONTENT_NONE)
        return 0;
    AUTO_ARENA struct arena *scratch = arena_new_sized(KIB(4));
    struct job job = { filler, filler->subject, state, provenance, scratch };
    if (add_contents(&job, kind, err) < 0)
        return error_locate(err, state->pos);
    state->contents = job.contents;
    state->content_count = job.content_count;
    return 0;
}
