#include "master/compile/scope.h"

#include "master/compile/params.h"
#include "master/compile/salt.h"

struct scope *scope_new(struct recorder *recorder)
{
    struct scope *scope = NEW(recorder->arena, struct scope);
    scope->recorder = recorder;
    scope->arena = recorder->arena;
    return scope;
}

int scope_finish(const struct scope *scope, int status, struct error *err)
{
    if (!scope->failure)
        return status;
    *err = *scope->failure;
    return -1;
}

int expect_text(const struct value *value, const char *name, struct error *err)
{
    if (value->type != VALUE_STRING)
        return error_set(err, "the %s must be a string, not %s", name, value_type_name(value->type));
    return 0;
}

static struct value *ask_lazily(struct scope *scope, struct query query)
{
    struct value *answer;
    struct error err;
    if (recorder_ask(scope->recorder, query, &answer, &err) == 0)
        return answer;
    if (!scope->failure)
        scope->failure = memcpy(NEW(scope->arena, struct error), &err, sizeof err);
    return NULL;
}

static struct value *fetch_pillar(void *scope, const struct value *key)
{
    if (value_is_container(key) || key->type == VALUE_OBJECT)
        return NULL;
    return ask_lazily(scope, (struct query){ QUERY_PILLAR, .key = key });
}

static const struct value *list_pillar(void *scope)
{
    return ask_lazily(scope, (struct query){ QUERY_PILLAR_KEYS });
}

struct value *scope_pillar(struct scope *scope)
{
    static const struct lazy_source source = { fetch_pillar, list_pillar };
    if (!scope->pillar) {
        scope->pillar = value_lazy(scope->arena, VALUE_MAP, &source, scope);
        scope->pillar->secret = true; /* it may hold one; each item answers for itself once it is fetched */
    }
    return scope->pillar;
}

struct value *scope_grains(struct scope *scope)
{
    if (!scope->grains)
        scope->grains = ask_lazily(scope, (struct query){ QUERY_GRAINS });
    return scope->grains;
}

static struct value *facts(struct scope *scope)
{
    return ask_lazily(scope, (struct query){ QUERY_FACTS });
}

static struct value *trusted(struct scope *scope)
{
    return ask_lazily(scope, (struct query){ QUERY_TRUSTED });
}

static struct value *saltenv(struct scope *scope)
{
    return value_string(scope->arena, "base");
}

/* The options of a Salt minion that mean something here. Formulas read __cli to learn what config.get can do. */
static struct value *fetch_option(void *self, const struct value *key)
{
    struct scope *scope = self;
    const char *name = value_text(key) ? value_text(key) : "";
    if (streq(name, "id"))
        return map_get(trusted(scope), "certname");
    if (streq(name, "__cli"))
        return value_string(scope->arena, "salt-minion");
    return streq(name, "saltenv") ? saltenv(scope) : NULL;
}

static const struct value *list_options(void *self)
{
    static const char *const names[] = { "id", "saltenv", "__cli" };
    struct value *map = value_map(((struct scope *)self)->arena);
    for (size_t i = 0; i < COUNT(names); i++)
        map_set_text(map, names[i], NULL);
    return map;
}

struct value *scope_opts(struct scope *scope)
{
    static const struct lazy_source source = { fetch_option, list_options };
    return value_lazy(scope->arena, VALUE_MAP, &source, scope);
}

static HOST_FUNCTION(call_lookup)
{
    struct scope *scope = self;
    struct query query = { QUERY_LOOKUP, .key = args[0] };
    if (expect_text(args[0], "key", err) < 0)
        return -1;
    if (args[2] && args[2]->type != VALUE_NULL &&
        (expect_text(args[2], "merge", err) < 0 || merge_parse(value_text(args[2]), &query.merge, err) < 0))
        return -1;
    if (recorder_ask(scope->recorder, query, out, err) < 0)
        return args[0]->secret ? error_set(err, "the lookup of a secret key failed") : -1;
    if (!*out && !(*out = args[1]))
        return error_set(err, "the key '%s' is not set for %s, and lookup() was given no default",
                         args[0]->secret ? WITHHELD : value_text(args[0]), scope->recorder->subject->node->name);
    return 0;
}

static int ask_by_name(struct scope *scope, enum query_kind kind, const struct value *key, const char *what,
                       struct value **out, struct error *err)
{
    if (expect_text(key, what, err) < 0)
        return -1;
    return recorder_ask(scope->recorder, (struct query){ kind, .key = key }, out, err);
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
    { "nodes", PARAMETERS("target"), 1, call_nodes },
    { "param", PARAMETERS("name"), 1, call_param },
};

static const struct {
    const char *name;
    struct value *(*make)(struct scope *scope);
} variables[] = {
    { "salt", salt_object }, { "pillar", scope_pillar }, { "grains", scope_grains }, { "facts", facts },
    { "trusted", trusted },  { "opts", scope_opts },     { "saltenv", saltenv },
};

/* The template's directory under salt://, in Salt's spellings. */
static const struct {
    const char *name;
    char separator;
    const char *at_top;
} directories[] = {
    { "slspath", '/', "" },      { "sls_path", '_', "" }, { "slsdotpath", '.', "" },
    { "slscolonpath", ':', "" }, { "tpldir", '/', "." },  { "tpldot", '.', "" },
};

static struct value *place_variable(const struct scope *scope, const char *name)
{
    if (!*scope->path)
        return NULL;
    if (streq(name, "tplfile") || streq(name, "tplpath"))
        return value_string(scope->arena, scope->path);
    for (size_t i = 0; i < COUNT(directories); i++) {
        if (!streq(name, directories[i].name))
            continue;
        const char *last = strrchr(scope->path, '/');
        if (!last)
            return value_string(scope->arena, directories[i].at_top);
        char *directory = arena_copy(scope->arena, scope->path, (size_t)(last - scope->path));
        for (char *slash = directory; (slash = strchr(slash, '/')); slash++)
            *slash = directories[i].separator;
        return value_string(scope->arena, directory);
    }
    return NULL;
}

static struct value *standard_variable(struct scope *scope, const char *name)
{
    for (size_t i = 0; i < COUNT(variables); i++)
        if (streq(name, variables[i].name))
            return variables[i].make(scope);
    for (size_t i = 0; i < COUNT(functions); i++)
        if (streq(name, functions[i].name))
            return template_function(scope->arena, &functions[i], scope);
    if (streq(name, "sls") && scope->class_name)
        return value_string(scope->arena, scope->class_name);
    return place_variable(scope, name);
}

static struct value *fetch_variable(void *self, const struct value *key)
{
    struct scope *scope = self;
    struct value *value = map_find(scope->context, key);
    if (!value && scope->sees_params && !scope->class_params)
        scope->class_params = ask_lazily(scope, (struct query){ QUERY_PARAMS });
    if (!value)
        value = map_find(scope->sees_params ? scope->class_params : scope->bound, key);
    if (!value)
        value = map_find(scope->arguments, key);
    return value || !value_text(key) ? value : standard_variable(scope, value_text(key));
}

static const struct value *list_variables(void *self)
{
    struct scope *scope = self;
    struct value *names = value_map(scope->arena);
    FOR_EACH_ENTRY(key, value, scope->context)
        map_put(names, key, key);
    for (size_t i = 0; i < COUNT(variables); i++)
        map_set_text(names, variables[i].name, NULL);
    for (size_t i = 0; i < COUNT(functions); i++)
        map_set_text(names, functions[i].name, NULL);
    return names;
}

static int load(void *self, const char *name, const struct template **out, struct error *err)
{
    struct files *files = ((struct scope *)self)->recorder->subject->files;
    const struct tree_file *file = site_class_file(files_site(files), name);
    *out = NULL;
    return file ? files_template(files, file, out, err) : 0;
}

int scope_render(struct scope *scope, const struct template *template, struct text *out, struct error *err)
{
    static const struct lazy_source source = { fetch_variable, list_variables };
    const struct template_host host = { scope, load, param_value, param_bound };
    struct value *names = value_lazy(scope->arena, VALUE_MAP, &source, scope);
    scope->template = template;
    return scope_finish(scope, template_render(scope->arena, template, scope->path, &host, names, out, err), err);
}

int render_class(struct recorder *recorder, const struct class_file *class, struct text *out, struct value **params,
                 struct error *err)
{
    const struct template *template;
    if (files_template(recorder->subject->files, class->file, &template, err) < 0)
        return -1;
    struct scope *scope = scope_new(recorder);
    scope->path = class->path;
    scope->class_name = class->name;
    *params = scope->bound = value_map(scope->arena);
    return scope_render(scope, template, out, err);
}

int render_file(struct recorder *recorder, const struct template *template, const struct file_scope *file,
                struct text *out, struct error *err)
{
    struct scope *scope = scope_new(recorder);
    /* These are part of the render's key, so what is read of them need not be kept. */
    struct trace *unused = NEW_ARRAY(scope->arena, struct trace, 2);
    scope->context = view_open(scope->arena, file->context, &unused[0]);
    scope->arguments = view_open(scope->arena, file->arguments, &unused[1]);
    scope->path = file->path;
    scope->class_name = file->class_name;
    scope->sees_params = file->class_name != NULL;
    return scope_render(scope, template, out, err);
}
