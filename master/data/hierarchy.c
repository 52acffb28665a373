#include "master/data/hierarchy.h"

#include "master/data/config.h"
#include "master/data/glob.h"
#include "master/data/key.h"

static const char default_hierarchy[] = "version: 5\n"
                                        "defaults: {lookup_key: eyaml_lookup_key}\n"
                                        "hierarchy:\n"
                                        "- {name: Node, path: 'nodes/%{trusted.certname}.yaml'}\n"
                                        "- {name: Tags, mapped_paths: [trusted.tags, tag, 'tags/%{tag}.yaml']}\n"
                                        "- {name: OS family, path: 'os/%{facts.os.family}.yaml'}\n"
                                        "- {name: Common, path: common.yaml}\n";

/* What Puppet takes for a section that hiera.yaml leaves out. */
static const char puppet_defaults[] = "defaults: {datadir: data, data_hash: yaml_data}\n"
                                      "hierarchy: [{name: Common, path: common.yaml}]\n";

#define FUNCTION_KEYS "data_hash", "lookup_key", "data_dig", "hiera3_backend"
#define LOCATION_KEYS "path", "paths", "glob", "globs", "mapped_paths"

static const struct {
    const char *key, *function;
    const char *option; /* the one that it reads */
} backends[] = {
    [BACKEND_YAML] = { "data_hash", "yaml_data" },
    [BACKEND_JSON] = { "data_hash", "json_data" },
    [BACKEND_EYAML] = { "lookup_key", "eyaml_lookup_key", "pkcs7_private_key" },
    [BACKEND_TERRAFORM_SELF] = { "data_hash", "terraform_self", "hostname" },
    [BACKEND_PILLAR] = { "data_hash", "pillar_data" },
};

/* Finds which of keys the map has; *out is NULL for none. */
static int one_of(const struct value *map, const char *const *keys, const char **out, struct error *err)
{
    const char *found = NULL;
    for (; *keys; keys++) {
        if (!map_get(map, *keys))
            continue;
        if (found)
            return error_at(err, map_get(map, *keys)->pos, "'%s' and '%s' cannot stand together", found, *keys);
        found = *keys;
    }
    *out = found;
    return 0;
}

static int read_backend(const struct value *entry, const struct value *defaults, struct level *level, struct error *err)
{
    static const char *const keys[] = { FUNCTION_KEYS, NULL };
    const char *own, *shared;
    if (one_of(entry, keys, &own, err) < 0 || one_of(defaults, keys, &shared, err) < 0)
        return -1;
    if (!own && !shared) {
        level->backend = BACKEND_YAML;
        return 0;
    }
    const char *key = own ? own : shared;
    const struct value *function = map_get(own ? entry : defaults, key);
    if (config_check_text(function, key, err) < 0)
        return -1;
    for (size_t i = 0; i < COUNT(backends); i++) {
        if (!streq(value_text(function), backends[i].function))
            continue;
        if (!streq(key, backends[i].key))
            return error_at(err, function->pos, "%s goes under %s, not %s", backends[i].function, backends[i].key, key);
        level->backend = (enum backend)i;
        return 0;
    }
    return error_at(err, function->pos,
                    "unknown backend '%s'; there are yaml_data, json_data, eyaml_lookup_key, terraform_self and "
                    "pillar_data",
                    value_text(function));
}

static int read_locations(struct arena *arena, const struct value *entry, struct level *level, struct error *err)
{
    static const char *const keys[] = { LOCATION_KEYS, NULL };
    const char *key;
    if (one_of(entry, keys, &key, err) < 0)
        return -1;
    if (!key)
        return error_at(err, entry->pos, "this level needs path, paths, glob, globs or mapped_paths");
    const struct value *given = map_get(entry, key);
    bool several = ends_with(key, "s");
    if ((several ? config_check_texts : config_check_text)(given, key, err) < 0)
        return -1;
    if (streq(key, "mapped_paths")) {
        if (value_count(given) != 3)
            return error_at(err, given->pos, "mapped_paths takes a variable, a name for each of its items, and a path");
        level->mapped_source = value_at(given, 0);
        level->mapped_name = value_at(given, 1);
        given = value_at(given, 2);
    } else if (several && value_count(given) == 0) {
        return error_at(err, given->pos, "%s is empty", key);
    }
    level->globbed = starts_with(key, "glob");
    level->locations = given;
    if (given->type != VALUE_LIST) {
        struct value *list = value_list(arena);
        list_add(list, given);
        level->locations = value_freeze(list);
    }
    return 0;
}

static int read_option(const struct value *options, struct level *level, struct error *err)
{
    if (config_check_map(options, "options", NULL, err) < 0)
        return -1;
    if (map_get(options, "path") || map_get(options, "uri"))
        return error_at(err, options->pos, "the options 'path' and 'uri' are reserved");
    const char *name = backends[level->backend].option;
    level->option = name ? map_get(options, name) : NULL;
    return config_check_text(level->option, name, err);
}

static int note_variable(struct arena *arena, const char *name, struct pos pos, const struct value *local,
                         struct value *variables, struct error *err)
{
    struct value *segments;
    if (key_split(arena, name, &segments, err) < 0)
        return error_locate(err, pos);
    segments->pos = pos;
    if (*name && !value_equal(value_at(segments, 0), local))
        list_add(variables, segments);
    return 0;
}

/* text may be NULL. local is the name that mapped_paths binds in it, or NULL. */
static int note_variables(struct arena *arena, const struct value *text, const struct value *local,
                          struct value *variables, struct error *err)
{
    for (struct token token = { 0 }; text && token_next(arena, text->string, &token);) {
        if (token.function)
            return error_at(err, text->pos, "hiera.yaml can interpolate variables, but not functions such as %s()",
                            token.function);
        if (note_variable(arena, token.argument, text->pos, local, variables, err) < 0)
            return -1;
    }
    return 0;
}

/* Adds text as a glob in which each variable is any one name, or nothing. */
static void add_widened(struct arena *arena, struct bytes text, bool globbed, struct buf *out)
{
    struct token token = { 0 };
    for (bool more = true; more;) {
        size_t start = token.end;
        more = token_next(arena, text, &token);
        struct bytes fixed = { text.data + start, (more ? token.start : text.length) - start };
        if (globbed)
            buf_add(out, fixed.data, fixed.length);
        else
            glob_escape(fixed, out);
        buf_add_text(out, more ? "{?*,}" : "");
    }
}

static int add_reach(struct arena *arena, const struct level *level, struct bytes location, bool globbed,
                     struct value *globs, struct error *err)
{
    AUTO_BUF struct buf pattern = { 0 };
    if (location.data[0] != '/') {
        add_widened(arena, level->datadir->string, level->globbed, &pattern);
        buf_add_char(&pattern, '/');
    }
    add_widened(arena, location, globbed, &pattern);
    return glob_expand(arena, pattern.data, globs, err);
}

int level_location_reach(struct arena *arena, const struct level *level, const struct value *location,
                         struct value *globs, struct error *err)
{
    return add_reach(arena, level, location->string, level->globbed, globs, err);
}

int level_datadir_reach(struct arena *arena, const struct level *level, struct value *globs, struct error *err)
{
    return add_reach(arena, level, bytes_of("**/*"), true, globs, err);
}

static int survey_level(struct arena *arena, struct level *level, struct value *variables, struct error *err)
{
    const struct value *source = level->mapped_source;
    if (note_variables(arena, level->datadir, NULL, variables, err) < 0 ||
        note_variables(arena, level->option, NULL, variables, err) < 0 ||
        (source && note_variable(arena, value_text(source), source->pos, NULL, variables, err) < 0))
        return -1;
    struct value *reach = value_list(arena);
    FOR_EACH_ITEM(location, level->locations)
        if (note_variables(arena, location, level->mapped_name, variables, err) < 0 ||
            level_location_reach(arena, level, location, reach, err) < 0)
            return error_locate(err, location->pos);
    level->reach = value_freeze(reach);
    return 0;
}

/* A level's own setting, else the one that all share. */
static const struct value *setting(const struct value *entry, const struct value *defaults, const char *key)
{
    return map_get(map_get(entry, key) ? entry : defaults, key);
}

static int read_level(struct arena *arena, const struct value *entry, const struct value *defaults, struct level *level,
                      struct error *err)
{
    static const char *const keys[] = { "name", "datadir", "options", LOCATION_KEYS, FUNCTION_KEYS, NULL };
    const struct value *datadir = setting(entry, defaults, "datadir");
    if (config_check_map(entry, "a level", keys, err) < 0 || config_check_text(datadir, "datadir", err) < 0 ||
        config_check_text(map_get(entry, "name"), "a level's name", err) < 0)
        return -1;
    level->name = map_text(entry, "name");
    if (!level->name)
        return error_at(err, entry->pos, "this level has no name");
    level->datadir = datadir ? datadir : value_freeze(value_string(arena, "data"));
    if (read_backend(entry, defaults, level, err) < 0 || read_locations(arena, entry, level, err) < 0)
        return -1;
    if (!backends[level->backend].option && value_count(map_get(entry, "options")) > 0)
        return error_at(err, map_get(entry, "options")->pos, "%s takes no options", backends[level->backend].function);
    return read_option(setting(entry, defaults, "options"), level, err);
}

/* Gives the file's top level, with both "defaults" and "hierarchy". */
static int read_sections(struct arena *arena, const struct tree *tree, const struct value **out, struct error *err)
{
    /* Only Bolt reads plan_hierarchy. */
    static const char *const keys[] = { "version", "defaults", "hierarchy", "plan_hierarchy", NULL };
    struct value *config, *fallbacks;
    if (config_read(arena, tree, "hiera.yaml", YAML_HIERA, &config, err) < 0 ||
        (config->type == VALUE_NULL &&
         yaml_read(arena, bytes_of(default_hierarchy), NULL, YAML_HIERA, &config, err) < 0) ||
        yaml_read(arena, bytes_of(puppet_defaults), NULL, YAML_HIERA, &fallbacks, err) < 0)
        return -1;
    const struct value *version = map_get(config, "version");
    if (config->type == VALUE_MAP && map_int(config, "version", 0) != 5)
        return error_at(err, (version ? version : config)->pos,
                        "Reeve reads Hiera 5, whose file has the number 5 under 'version'");
    if (config_check_map(config, "the file", keys, err) < 0)
        return -1;
    FOR_EACH_ENTRY(key, fallback, fallbacks)
        if (!map_find(config, key) || map_find(config, key)->type == VALUE_NULL)
            map_put(config, key, fallback);
    *out = value_freeze(config);
    return 0;
}

int hierarchy_read(struct arena *arena, const struct tree *tree, struct hierarchy *out, struct error *err)
{
    static const char *const default_keys[] = { "datadir", "options", FUNCTION_KEYS, NULL };
    const struct value *config;
    if (read_sections(arena, tree, &config, err) < 0)
        return -1;
    const struct value *defaults = map_get(config, "defaults"), *entries = map_get(config, "hierarchy");
    if (config_check_map(defaults, "defaults", default_keys, err) < 0)
        return -1;
    if (entries->type != VALUE_LIST)
        return error_at(err, entries->pos, "hierarchy must be a list, not %s", value_type_name(entries->type));

    struct level *levels = NEW_ARRAY(arena, struct level, value_count(entries));
    struct value *variables = value_list(arena), *names = value_map(arena);
    for (size_t i = 0; i < value_count(entries); i++) {
        const struct value *entry = value_at(entries, i);
        if (read_level(arena, entry, defaults, &levels[i], err) < 0 ||
            survey_level(arena, &levels[i], variables, err) < 0)
            return -1;
        const struct value *namesake = map_get(names, levels[i].name);
        if (namesake)
            return error_at(err, entry->pos, "the level on line %u has this name too", namesake->pos.line);
        map_set(names, levels[i].name, entry);
    }
    *out = (struct hierarchy){ levels, value_count(entries), value_freeze(variables) };
    return 0;
}
