#include "master/compile/world.h"

#include "master/compile/params.h"
#include "master/template/salt_merge.h"

int world_finish(const struct world *world, int status, struct error *err)
{
    if (!world->failure)
        return status;
    *err = *world->failure;
    return -1;
}

static struct value *ask_lazily(struct world *world, struct query query)
{
    struct value *answer;
    struct error err;
    if (recorder_ask(world->recorder, query, &answer, &err) == 0)
        return answer;
    if (!world->failure)
        world->failure = memcpy(NEW(world->arena, struct error), &err, sizeof err);
    return NULL;
}

static struct value *fetch_pillar(void *world, const struct value *key)
{
    if (value_is_container(key) || key->type == VALUE_OBJECT)
        return NULL;
    return ask_lazily(world, (struct query){ QUERY_PILLAR, .key = key });
}

static const struct value *list_pillar(void *world)
{
    return ask_lazily(world, (struct query){ QUERY_PILLAR_KEYS });
}

static struct world *world_of(struct salt_host *host)
{
    return CONTAINER_OF(host, struct world, salt);
}

static struct value *pillar(struct salt_host *host)
{
    static const struct lazy_source source = { fetch_pillar, list_pillar };
    struct value *map = value_lazy(host->arena, VALUE_MAP, &source, world_of(host));
    map->secret = true; /* it may hold one; each item answers for itself once it is fetched */
    return map;
}

static struct value *grains(struct salt_host *host)
{
    return ask_lazily(world_of(host), (struct query){ QUERY_GRAINS });
}

static struct value *facts(struct world *world)
{
    return ask_lazily(world, (struct query){ QUERY_FACTS });
}

static struct value *trusted(struct world *world)
{
    return ask_lazily(world, (struct query){ QUERY_TRUSTED });
}

static struct value *node_name(struct salt_host *host)
{
    return map_get(trusted(world_of(host)), "certname");
}

static const struct value *list_files(struct salt_host *host)
{
    return files_site_paths(world_of(host)->recorder->subject->files);
}

static const struct value *list_classes(struct salt_host *host)
{
    return files_site_classes(world_of(host)->recorder->subject->files);
}

static bool has_file(struct salt_host *host, const char *path)
{
    return site_class_file(files_site(world_of(host)->recorder->subject->files), path);
}

struct world *world_new(struct recorder *recorder)
{
    struct world *world = NEW(recorder->arena, struct world);
    world->recorder = recorder;
    world->arena = recorder->arena;
    world->salt =
        (struct salt_host){ world->arena, "", NULL, grains, pillar, node_name, list_files, list_classes, has_file };
    return world;
}

int fetch_path(struct recorder *recorder, bool of_grains, const struct value *key, const char *delimiter,
               struct value **out, struct error *err)
{
    struct world *world = world_new(recorder);
    *out = traverse(world->arena, (of_grains ? grains : pillar)(&world->salt), key, delimiter);
    return world_finish(world, 0, err);
}

static HOST_FUNCTION(call_lookup)
{
    struct world *world = self;
    struct query query = { QUERY_LOOKUP, .key = args[0] };
    if (expect_text(args[0], "key", err) < 0)
        return -1;
    if (args[2] && args[2]->type != VALUE_NULL &&
        (expect_text(args[2], "merge", err) < 0 || merge_parse(value_text(args[2]), &query.merge, err) < 0))
        return -1;
    if (recorder_ask(world->recorder, query, out, err) < 0)
        return args[0]->secret ? error_set(err, "the lookup of a secret key failed") : -1;
    if (!*out && !(*out = args[1]))
        return error_set(err, "the key '%s' is not set for this node, and lookup() was given no default",
                         args[0]->secret ? WITHHELD : value_text(args[0]));
    return 0;
}

static int ask_by_name(struct world *world, enum query_kind kind, const struct value *key, const char *what,
                       struct value **out, struct error *err)
{
    if (expect_text(key, what, err) < 0)
        return -1;
    return recorder_ask(world->recorder, (struct query){ kind, .key = key }, out, err);
}

static HOST_FUNCTION(call_has_class)
{
    return ask_by_name(self, QUERY_HAS_CLASS, args[0], "class", out, err);
}

static HOST_FUNCTION(call_nodes)
{
    return ask_by_name(self, QUERY_NODES, args[0], "target", out, err);
}

static const struct template_function functions[] = {
    { "lookup", PARAMETERS("key", "default", "merge"), 1, call_lookup },
    { "has_class", PARAMETERS("name"), 1, call_has_class },
    { "nodes", PARAMETERS("target"), 1, call_nodes, .effort = 2000 },
    { "param", PARAMETERS("name"), 1, call_param },
};

static const struct {
    const char *name;
    struct value *(*make)(struct world *world);
} variables[] = { { "facts", facts }, { "trusted", trusted } };

static struct value *standard_variable(struct world *world, const char *name)
{
    for (size_t i = 0; i < COUNT(variables); i++)
        if (streq(name, variables[i].name))
            return variables[i].make(world);
    for (size_t i = 0; i < COUNT(functions); i++)
        if (streq(name, functions[i].name))
            return template_function(world->arena, &functions[i], world);
    return salt_variable(&world->salt, name);
}

static struct value *params_of(struct world *world)
{
    if (world->sees_params && !world->class_params)
        world->class_params = ask_lazily(world, (struct query){ QUERY_PARAMS });
    return world->sees_params ? world->class_params : world->bound;
}

static struct value *fetch_variable(void *self, const struct value *key)
{
    struct world *world = self;
    struct value *value = map_find(world->context, key);
    if (!value)
        value = map_find(params_of(world), key);
    if (!value)
        value = map_find(world->arguments, key);
    return value || !value_text(key) ? value : standard_variable(world, value_text(key));
}

static const struct value *list_variables(void *self)
{
    struct world *world = self;
    struct value *names = value_map(world->arena);
    const struct value *maps[] = { world->context, params_of(world), world->arguments };
    for (size_t i = 0; i < COUNT(maps); i++)
        FOR_EACH_ENTRY(key, value, maps[i])
            map_put(names, key, key);
    for (size_t i = 0; i < COUNT(variables); i++)
        map_set_text(names, variables[i].name, NULL);
    for (size_t i = 0; i < COUNT(functions); i++)
        map_set_text(names, functions[i].name, NULL);
    salt_name_variables(names);
    return names;
}

static int load(void *self, const char *name, const struct template **out, struct error *err)
{
    struct recorder *recorder = ((struct world *)self)->recorder;
    struct files *files = recorder->subject->files;
    recorder_import(recorder, name);
    const struct tree_file *file = site_class_file(files_site(files), name);
    *out = NULL;
    return file ? files_template(files, file, out, err) : 0;
}

int world_render(struct world *world, const struct template *template, struct text *out, struct error *err)
{
    static const struct lazy_source source = { fetch_variable, list_variables };
    const struct site *site = files_site(world->recorder->subject->files);
    const struct template_host host = { world, load, param_value, param_bound, site_limits(site) };
    struct value *names = value_lazy(world->arena, VALUE_MAP, &source, world);
    world->template = template;
    return world_finish(world, template_render(world->arena, template, world->salt.path, &host, names, out, err), err);
}

int render_class(struct recorder *recorder, const struct class_file *class, struct text *out, struct value **params,
                 struct error *err)
{
    const struct template *template;
    if (files_template(recorder->subject->files, class->file, &template, err) < 0)
        return -1;
    struct world *world = world_new(recorder);
    world->salt.path = class->path;
    world->salt.sls = class->name;
    *params = world->bound = value_map(world->arena);
    return world_render(world, template, out, err);
}

int render_file(struct recorder *recorder, const struct template *template, const struct file_scope *file,
                struct text *out, struct error *err)
{
    struct world *world = world_new(recorder);
    /* These are part of the render's key, so what is read of them need not be kept. */
    struct trace *unused = NEW_ARRAY(world->arena, struct trace, 2);
    unused[0].ordered = file->class_name != NULL; /* as Salt reads the maps of an SLS file */
    world->context = view_open(world->arena, file->context, &unused[0]);
    world->arguments = view_open(world->arena, file->arguments, &unused[1]);
    world->salt.path = file->path;
    world->salt.sls = file->class_name;
    world->sees_params = file->class_name != NULL;
    return world_render(world, template, out, err);
}
