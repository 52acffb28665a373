/* salt_variables.c - the variables that Salt gives every template. */
#include "master/template/salt.h"

#include "common/words.h"

static struct value *grains(struct salt_host *host)
{
    return host->grains ? host->grains(host) : NULL;
}

static struct value *pillar(struct salt_host *host)
{
    return host->pillar ? host->pillar(host) : NULL;
}

static struct value *saltenv(struct salt_host *host)
{
    return value_string(host->arena, "base");
}

static struct value *sls(struct salt_host *host)
{
    return host->sls ? value_string(host->arena, host->sls) : NULL;
}

static struct value *tplfile(struct salt_host *host)
{
    return *host->path ? value_string(host->arena, host->path) : NULL;
}

/* The options of a Salt minion that mean something here. Formulas read __cli to learn what config.get can do. */
static struct value *fetch_option(void *self, const struct value *key)
{
    struct salt_host *host = self;
    const char *name = value_text(key) ? value_text(key) : "";
    if (streq(name, "id"))
        return host->id(host);
    if (streq(name, "__cli"))
        return value_string(host->arena, "salt-minion");
    if (streq(name, "test")) /* a dry run gets the catalog that a real one would */
        return value_bool(host->arena, false);
    return streq(name, "saltenv") ? saltenv(host) : NULL;
}

static const struct value *list_options(void *self)
{
    static const char *const names[] = { "id", "saltenv", "test", "__cli" };
    struct value *map = value_map(((struct salt_host *)self)->arena);
    for (size_t i = 0; i < COUNT(names); i++)
        map_set_text(map, names[i], NULL);
    return map;
}

static const char *explain_option(void *self, const struct value *key)
{
    return arena_printf(((struct salt_host *)self)->arena,
                        "there is no opts['%s'], which is a setting of a Salt minion; put the value in the data",
                        value_text(key));
}

struct value *salt_opts(struct salt_host *host)
{
    static const struct lazy_source source = { fetch_option, list_options, explain_option };
    return host->id ? value_lazy(host->arena, VALUE_MAP, &source, host) : NULL;
}

static const struct variable {
    const char *name;
    struct value *(*make)(struct salt_host *host);
    /* Without make it is the template's directory, in one of Salt's spellings. */
    char separator;
    const char *at_top;
} variables[] = {
    { "salt", salt_object },
    { "pillar", pillar },
    { "grains", grains },
    { "opts", salt_opts },
    { "saltenv", saltenv },
    { "sls", sls },
    { "tplfile", tplfile },
    { "tplpath", tplfile },
    { "slspath", NULL, '/', "" },
    { "sls_path", NULL, '_', "" },
    { "slsdotpath", NULL, '.', "" },
    { "slscolonpath", NULL, ':', "" },
    { "tpldir", NULL, '/', "." },
    { "tpldot", NULL, '.', "" },
};

static struct value *spell_directory(const struct salt_host *host, const struct variable *spelling)
{
    const char *last = strrchr(host->path, '/');
    if (!last)
        return *host->path ? value_string(host->arena, spelling->at_top) : NULL;
    char *directory = arena_copy(host->arena, host->path, (size_t)(last - host->path));
    return value_string(host->arena, replace_char(directory, '/', spelling->separator));
}

struct value *salt_variable(struct salt_host *host, const char *name)
{
    for (const struct variable *variable = variables; variable < variables + COUNT(variables); variable++)
        if (streq(name, variable->name))
            return variable->make ? variable->make(host) : spell_directory(host, variable);
    return NULL;
}

struct value *salt_variables(struct salt_host *host)
{
    struct value *all = value_map(host->arena);
    for (size_t i = 0; i < COUNT(variables); i++) {
        const struct value *value = salt_variable(host, variables[i].name);
        if (value)
            map_set(all, variables[i].name, value);
    }
    return all;
}

void salt_name_variables(struct value *names)
{
    for (size_t i = 0; i < COUNT(variables); i++)
        map_set_text(names, variables[i].name, NULL);
}
