/* salt.c - the object `salt`: finds a function by its name, or says why there is none. */
#include "master/template/salt.h"

#include "common/suggest.h"

#define NEEDS_NODE "needs the node, but templates render on the master; "
#define USE_FACT "read a fact instead"

/* Calls that only the node could answer. A name that ends in a dot stands for the rest of that module. */
static const struct {
    const char *name, *advice;
} on_the_node[] = {
    { "cmd.", "use a cmd.run state, 'onlyif' or 'unless', or read a fact" },
    { "file.", "guard the state with 'onlyif', 'unless' or 'creates', or read a fact" },
    { "mine.", "use nodes(TARGET), which lists other nodes with their addresses and host keys" },
    { "publish.", "use nodes(TARGET), which lists other nodes with their addresses and host keys" },
    { "pkg.", "declare the version in a pkg.installed state, or read a fact" },
    { "service.", "guard the state with 'onlyif' or 'unless'" },
    { "user.", "take the account's details from the data that declares it" },
    { "group.", "take the group's details from the data that declares it" },
    { "shadow.", "take the account's details from the data that declares it" },
    { "network.", "read facts.networking instead" },
    { "dig.", "use nodes(TARGET), or put the address in the data" },
    { "dnsutil.", "use nodes(TARGET), or put the address in the data" },
    { "random.", "put the value in the data, as a secret" },
    { "grains.", "set the fact in the inventory" },
    { "disk.", USE_FACT },
    { "mount.", USE_FACT },
    { "status.time", NULL }, /* formulas ask whether it exists, and do without */
    { "status.", USE_FACT },
    { "environ.", USE_FACT },
    { "git.", USE_FACT },
};

static const struct family {
    const struct template_function *functions;
    bool needs_node, needs_files;
} families[] = {
    { salt_data_functions, .needs_node = true },
    { salt_defaults_functions },
    { salt_util_functions },
    { salt_files_functions, .needs_files = true },
    { salt_network_functions },
    { salt_match_functions, .needs_node = true },
};

/* Other functions that Reeve lacks are undefined, since formulas ask whether a function exists. */
static const struct {
    const char *name, *advice;
} replaced[] = {
    { "slsutil.renderer", "use import_yaml, include or load_yaml" },
    { "cp.get_file_str", "use import_text" },
    { "defaults.get", "use import_yaml and the filter traverse" },
    { "match.ipcidr", "use network.ip_in_subnet on an address in facts.networking" },
    { "saltutil.", "use nodes(TARGET), or put the value in the data" },
    { "sdb.", "put the value in the data, as a secret" },
    { "vault.", "put the value in the data, as a secret" },
};

int expect_text(const struct value *value, const char *name, struct error *err)
{
    if (value->type != VALUE_STRING)
        return error_set(err, "the %s must be a string, not %s", name, value_type_name(value->type));
    return 0;
}

int give_text(struct arena *arena, struct bytes text, const struct value *from, struct value **out)
{
    *out = value_bytes(arena, text);
    (*out)->secret = value_has_secret(from);
    return 0;
}

struct refusal {
    struct template_function function;
    const char *reason, *advice;
};

static HOST_FUNCTION(refuse)
{
    (void)out;
    const struct refusal *refusal = self;
    return error_set(err, "salt['%s'] %s%s", refusal->function.name, refusal->reason, refusal->advice);
}

static struct value *refusing(struct arena *arena, const char *name, const char *reason, const char *advice)
{
    static const char *const anything[] = { "*", "**", NULL };
    struct refusal *refusal = NEW(arena, struct refusal);
    *refusal = (struct refusal){ { name, anything, 0, refuse }, reason, advice };
    return template_function(arena, &refusal->function, refusal);
}

static struct value *bind_function(struct salt_host *host, const struct family *family,
                                   const struct template_function *function)
{
    if (family->needs_node && !host->grains)
        return refusing(host->arena, function->name, "depends on the node", "");
    if (family->needs_files && !host->files)
        return refusing(host->arena, function->name, "reads salt://, which only classes and their files can see", "");
    return template_function(host->arena, function, host);
}

static struct value *find_function(struct salt_host *host, const char *name)
{
    for (size_t i = 0; i < COUNT(families); i++)
        for (const struct template_function *function = families[i].functions; function->name; function++)
            if (streq(function->name, name))
                return bind_function(host, &families[i], function);
    for (size_t i = 0; i < COUNT(on_the_node); i++)
        if (starts_with(name, on_the_node[i].name))
            return on_the_node[i].advice ? refusing(host->arena, name, NEEDS_NODE, on_the_node[i].advice) : NULL;
    return NULL;
}

/* salt itself, whose prefix is "", or one of its modules, whose prefix is "pillar." */
struct module {
    struct salt_host *host;
    const char *prefix;
};

static const struct value *list_functions(void *self)
{
    const struct module *module = self;
    struct value *names = value_map(module->host->arena);
    for (size_t i = 0; i < COUNT(families); i++)
        for (const struct template_function *function = families[i].functions; function->name; function++)
            if (starts_with(function->name, module->prefix))
                map_set_text(names, function->name + strlen(module->prefix), NULL);
    return names;
}

static struct value *open_module(struct salt_host *host, const char *prefix);

static struct value *fetch_function(void *self, const struct value *key)
{
    const struct module *module = self;
    struct salt_host *host = module->host;
    if (!value_text(key) || key->secret)
        return NULL;
    if (*module->prefix)
        return find_function(host, arena_printf(host->arena, "%s%s", module->prefix, value_text(key)));
    if (strchr(value_text(key), '.'))
        return find_function(host, value_text(key));
    struct module inner = { host, arena_printf(host->arena, "%s.", value_text(key)) };
    if (!find_function(host, inner.prefix) && value_count(list_functions(&inner)) == 0)
        return NULL;
    return template_namespace(host->arena, open_module(host, inner.prefix));
}

static const char *explain_function(void *self, const struct value *key)
{
    const struct module *module = self;
    struct arena *arena = module->host->arena;
    struct suggestion near = { .word = arena_printf(arena, "%s%s", module->prefix, value_text(key)) };
    for (size_t i = 0; i < COUNT(replaced); i++)
        if (starts_with(near.word, replaced[i].name))
            return arena_printf(arena, "there is no salt['%s']; %s", near.word, replaced[i].advice);
    for (size_t i = 0; i < COUNT(families); i++)
        for (const struct template_function *function = families[i].functions; function->name; function++)
            suggest_offer(&near, function->name);
    const char *hint = suggest_hint(&near);
    return arena_printf(arena, "there is no salt['%s']%s", near.word,
                        *hint ? hint
                              : ", as templates render on the master, from facts and data; read a fact, put the value "
                                "in the data, or let a state do the work");
}

static struct value *open_module(struct salt_host *host, const char *prefix)
{
    static const struct lazy_source source = { fetch_function, list_functions, explain_function };
    struct module *module = NEW(host->arena, struct module);
    *module = (struct module){ host, prefix };
    return value_lazy(host->arena, VALUE_MAP, &source, module);
}

struct value *salt_object(struct salt_host *host)
{
    return open_module(host, "");
}
