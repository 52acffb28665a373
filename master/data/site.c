#include "master/data/site.h"

#include "common/json.h"
#include "master/data/config.h"
#include "master/data/glob.h"
#include "master/data/scope.h"
#include "master/data/site_parts.h"

static int read_class_roots(struct arena *arena, struct site *site, struct error *err)
{
    struct value *roots;
    if (config_class_paths(arena, site->tree, &roots, err) < 0)
        return -1;
    list_insert(roots, 0, value_string(arena, "classes/"));
    list_add(roots, value_string(arena, TREE_LIBRARY));
    site->class_roots = value_freeze(roots);
    return 0;
}

/* Salt prints grains under the minion's id, or "local"; Puppet's fact cache has them under "values". */
static struct value *unwrapped(struct value *facts)
{
    if (value_count(facts) == 1 && map_get(value_at(facts, 0), "saltversion"))
        return value_at(facts, 0);
    bool cached = map_text(facts, "name") && map_text(facts, "timestamp");
    return cached && value_is(map_get(facts, "values"), VALUE_MAP) ? map_get(facts, "values") : facts;
}

int site_read_facts(struct arena *arena, struct bytes text, const char *path, struct value **out, struct error *err)
{
    struct value *facts;
    if (json_read(arena, text, path, &facts, err) < 0)
        return -1;
    if (facts->type != VALUE_MAP)
        return error_at(err, facts->pos, "facts must be a JSON object, not %s", value_type_name(facts->type));
    *out = unwrapped(facts);
    return 0;
}

static int read_sample(struct arena *arena, const struct tree_file *file, struct value *samples, struct error *err)
{
    struct value *facts;
    if (site_read_facts(arena, file->content, file->path, &facts, err) < 0)
        return -1;
    const char *name = file->path + strlen("facts/");
    map_put(samples, value_bytes(arena, (struct bytes){ name, strlen(name) - strlen(".json") }), facts);
    return 0;
}

static int read_samples(struct arena *arena, struct site *site, struct sink *sink, struct error *err)
{
    struct value *samples = value_map(arena);
    size_t count;
    const struct tree_file **files = glob_find(arena, site->tree, "facts/*.json", &count);
    for (size_t i = 0; i < count; i++)
        if (read_sample(arena, files[i], samples, err) < 0 && tolerate(sink, err) < 0)
            return -1;
    site->samples = value_freeze(samples);
    return 0;
}

static int read_inventory(struct arena *arena, struct site *site, struct sink *sink, struct error *err)
{
    if (inventory_read(arena, site->tree, &site->inventory, err) == 0)
        return 0;
    return tolerate(sink, err) < 0 ? -1 : inventory_read(arena, &(struct tree){ 0 }, &site->inventory, err);
}

int site_open(struct arena *arena, const struct tree *tree, const struct site_options *options, const struct site **out,
              struct error *err)
{
    if (options->environment && !node_name_valid(options->environment))
        return error_set(err, "'%s' cannot be an environment: " NODE_NAME_RULE, options->environment);
    struct site *site = NEW(arena, struct site);
    site->tree = memcpy(NEW(arena, struct tree), tree, sizeof(*tree));
    site->environment = options->environment ? arena_strdup(arena, options->environment) : NULL;
    site->files = datafiles_new(arena, site->tree);
    if (hierarchy_read(arena, tree, &site->hierarchy, err) < 0 || read_inventory(arena, site, options->sink, err) < 0 ||
        read_class_roots(arena, site, err) < 0 || config_limits(arena, tree, &site->limits, err) < 0 ||
        read_samples(arena, site, options->sink, err) < 0 || eyaml_new(arena, options, &site->eyaml, err) < 0)
        return -1;
    site->choosing_facts = scope_choosing_facts(arena, site->hierarchy.variables);
    *out = site;
    return 0;
}

const struct tree *site_tree(const struct site *site)
{
    return site->tree;
}

const struct template_limits *site_limits(const struct site *site)
{
    return &site->limits;
}

const struct value *site_class_roots(const struct site *site)
{
    return site->class_roots;
}

const struct tree_file *site_class_file(const struct site *site, const char *path)
{
    AUTO_ARENA struct arena *arena = arena_new();
    /* A path that climbs out keeps its "..", which no path in the tree has after a name. */
    path = tree_clean_path(arena, path);
    FOR_EACH_ITEM(root, site->class_roots) {
        const struct tree_file *file = tree_find(site->tree, arena_join(arena, value_text(root), path));
        if (file)
            return file;
    }
    return NULL;
}

const struct value *site_samples(const struct site *site)
{
    return site->samples;
}

const struct value *site_node_globs(struct arena *arena, const struct site *site)
{
    return inventory_globs(arena, site->inventory);
}

const struct value *site_sample_facts(const struct site *site, const char *name)
{
    const struct value *own = map_get(site->samples, name);
    return own ? own : map_get(site->samples, "default");
}

const char *site_environment(struct arena *arena, const struct site *site, const char *name)
{
    const char *chosen = site->environment;
    chosen = chosen ? chosen : inventory_listing(arena, site->inventory, name).environment;
    return chosen ? chosen : "production";
}
