#include "master/data/datafile.h"

#include "common/json.h"
#include "common/table.h"
#include "common/yaml.h"
#include "master/data/json_lines.h"
#include "master/data/settle.h"

#include <pthread.h>
#include <stdatomic.h>

enum format { FORMAT_HIERA, FORMAT_JSON, FORMAT_PILLAR, FORMAT_TEMPLATE, FORMAT_COUNT };

struct parsed {
    const struct value *map;
    const struct template *template;
    const struct error *problem; /* instead of those */
};

struct datafiles {
    const struct tree *tree;
    _Atomic(const struct parsed *) *slots; /* for each file, one for each format */
    pthread_mutex_t lock;                  /* for what follows, and to fill a slot */
    struct arena *arena;
    struct table regexes;
};

static void release(void *resource)
{
    struct datafiles *files = resource;
    table_free(&files->regexes);
    arena_free(&files->arena);
    pthread_mutex_destroy(&files->lock);
}

struct datafiles *datafiles_new(struct arena *arena, const struct tree *tree)
{
    struct datafiles *files = NEW(arena, struct datafiles);
    *files = (struct datafiles){ tree, arena_alloc(arena, tree->count * FORMAT_COUNT, sizeof(*files->slots)),
                                 PTHREAD_MUTEX_INITIALIZER, arena_new() };
    arena_defer(arena, release, files);
    return files;
}

static int parse_map(struct arena *arena, const struct tree_file *file, enum format format, const struct value **out,
                     struct error *err)
{
    struct value *top;
    enum yaml_dialect dialect = format == FORMAT_PILLAR ? YAML_SALT : YAML_HIERA;
    if ((format == FORMAT_JSON ? json_read(arena, file->content, file->path, &top, err)
                               : yaml_read(arena, file->content, file->path, dialect, &top, err)) < 0)
        return -1;
    if (format == FORMAT_JSON)
        json_set_lines(file->content, top);
    /* Puppet passes over YAML that is not a map. */
    bool blank = format == FORMAT_HIERA || (format == FORMAT_PILLAR && top->type == VALUE_NULL);
    if (top->type != VALUE_MAP && !blank)
        return error_syntax(err, top->pos, "a data file must hold a map, not %s", value_type_name(top->type));
    *out =
        settle(top->type == VALUE_MAP ? top : value_map(arena), format == FORMAT_PILLAR ? ORIGIN_PILLAR : ORIGIN_HIERA);
    return 0;
}

static const struct parsed *parse(struct arena *arena, const struct tree_file *file, enum format format)
{
    struct parsed *parsed = NEW(arena, struct parsed);
    struct error err;
    if ((format == FORMAT_TEMPLATE ? template_parse(arena, file->path, file->content, &parsed->template, &err)
                                   : parse_map(arena, file, format, &parsed->map, &err)) < 0)
        parsed->problem = memcpy(NEW(arena, struct error), &err, sizeof err);
    return parsed;
}

/* NULL, with err filled, if the file does not parse. */
static const struct parsed *fetch(struct datafiles *files, const struct tree_file *file, enum format format,
                                  struct error *err)
{
    _Atomic(const struct parsed *) *slot = &files->slots[(size_t)(file - files->tree->files) * FORMAT_COUNT + format];
    if (!atomic_load(slot)) {
        pthread_mutex_lock(&files->lock);
        if (!atomic_load(slot))
            atomic_store(slot, parse(files->arena, file, format));
        pthread_mutex_unlock(&files->lock);
    }
    const struct parsed *parsed = atomic_load(slot);
    if (!parsed->problem)
        return parsed;
    *err = *parsed->problem;
    return NULL;
}

bool datafile_is_template(const struct tree_file *file, enum backend backend)
{
    return backend == BACKEND_PILLAR && ends_with(file->path, ".sls");
}

int datafile_map(struct datafiles *files, const struct tree_file *file, enum backend backend, const struct value **out,
                 struct error *err)
{
    enum format format = backend == BACKEND_JSON     ? FORMAT_JSON
                         : backend == BACKEND_PILLAR ? FORMAT_PILLAR
                                                     : FORMAT_HIERA;
    const struct parsed *parsed = fetch(files, file, format, err);
    if (!parsed)
        return -1;
    *out = parsed->map;
    return 0;
}

int datafile_template(struct datafiles *files, const struct tree_file *file, const struct template **out,
                      struct error *err)
{
    const struct parsed *parsed = fetch(files, file, FORMAT_TEMPLATE, err);
    if (!parsed)
        return -1;
    *out = parsed->template;
    return 0;
}

int datafile_regex(struct datafiles *files, const struct value *pattern, const struct regex **out, struct error *err)
{
    pthread_mutex_lock(&files->lock);
    const struct regex *regex = table_get(&files->regexes, pattern->string);
    if (!regex && regex_compile(files->arena, pattern->string, REGEX_RUBY, &regex, err) == 0)
        table_put(&files->regexes, value_bytes(files->arena, pattern->string)->string, (void *)regex);
    pthread_mutex_unlock(&files->lock);
    if (!regex)
        return -1;
    *out = regex;
    return 0;
}
