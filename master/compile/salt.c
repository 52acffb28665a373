#include "master/compile/salt.h"

#include "master/template/namespace.h"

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
    { "status.", USE_FACT },
    { "environ.", USE_FACT },
    { "git.", USE_FACT },
};

static const struct template_function *const tables[] = { salt_data_functions, salt_util_functions };

struct refusal {
    struct template_function function;
    const char *advice;
};

static HOST_FUNCTION(refuse)
{
    (void)out;
    const struct refusal *refusal = self;
    return error_set(err, "salt['%s'] needs the node, but templates render on the master; %s", refusal->function.name,
                     refusal->advice);
}

static struct value *find_function(struct world *world, const char *name)
{
    static const char *const anything[] = { "*", "**", NULL };
    for (size_t i = 0; i < COUNT(tables); i++)
        for (const struct template_function *function = tables[i]; function->name; function++)
            if (streq(function->name, name))
                return template_function(world->arena, function, world);
    for (size_t i = 0; i < COUNT(on_the_node); i++) {
        if (starts_with(name, on_the_node[i].name)) {
            struct refusal *refusal = NEW(world->arena, struct refusal);
            *refusal = (struct refusal){ { name, anything, 0, refuse }, on_the_node[i].advice };
            return template_function(world->arena, &refusal->function, refusal);
        }
    }
    return NULL;
}

/* salt itself, whose prefix is "", or one of its modules, whose prefix is "pillar." */
struct module {
    struct world *world;
    const char *prefix;
};

static const struct value *list_functions(void *self)
{
    const struct module *module = self;
    struct value *names = value_map(module->world->arena);
    for (size_t i = 0; i < COUNT(tables); i++)
        for (const struct template_function *function = tables[i]; function->name; function++)
            if (starts_with(function->name, module->prefix))
                map_set_text(names, function->name + strlen(module->prefix), NULL);
    return names;
}

static struct value *open_module(struct world *world, const char *prefix);

static struct value *fetch_function(void *self, const struct value *key)
{
    const struct module *module = self;
    struct world *world = module->world;
    if (!value_text(key) || key->secret)
        return NULL;
    if (*module->prefix)
        return find_function(world, arena_printf(world->arena, "%s%s", module->prefix, value_text(key)));
    if (strchr(value_text(key), '.'))
        return find_function(world, value_text(key));
    struct module inner = { world, arena_printf(world->arena, "%s.", value_text(key)) };
    if (!find_function(world, inner.prefix) && value_count(list_functions(&inner)) == 0)
        return NULL;
    return template_namespace(world->arena, open_module(world, inner.prefix));
}

static struct value *open_module(struct world *world, const char *prefix)
{
    static const struct lazy_source source = { fetch_function, list_functions };
    struct module *module = NEW(world->arena, struct module);
    *module = (struct module){ world, prefix };
    return value_lazy(world->arena, VALUE_MAP, &source, module);
}

struct value *salt_object(struct world *world)
{
    return open_module(world, "");
}
