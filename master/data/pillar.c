#include "master/data/pillar.h"

#include "common/view.h"
#include "master/data/config.h"
#include "master/data/merge.h"
#include "master/data/settle.h"
#include "master/data/site_parts.h"

enum { MAX_INCLUDE_DEPTH = 32 };

struct pillar {
    struct arena *arena;
    const struct node *node;
    const char *root;   /* the data directory, with a final slash unless it is the site */
    struct value *seen; /* a map of paths: a file is included once */
};

static const struct tree_file *find_file(const struct pillar *pillar, const char *name, const char *suffix)
{
    const char *clean = tree_clean_path(pillar->arena, arena_printf(pillar->arena, "%s%s", name, suffix));
    if (*clean == '/' || starts_with(clean, "../"))
        return NULL;
    return tree_find(pillar->node->site->tree, arena_printf(pillar->arena, "%s%s", pillar->root, clean));
}

static int load(void *self, const char *name, const struct template **out, struct error *err)
{
    const struct pillar *pillar = self;
    const struct tree_file *file = find_file(pillar, name, "");
    *out = NULL;
    return file ? datafile_template(pillar->node->site->files, file, out, err) : 0;
}

static int grains_get(void *self, struct arena *arena, struct value **args, struct value **out, struct error *err)
{
    if (args[0]->type != VALUE_STRING)
        return error_set(err, "grains.get takes a string as its key");
    struct value *found = self;
    for (char *rest = arena_strdup(arena, value_text(args[0])); found && rest;) {
        char *key = strsep(&rest, ":"), *end;
        size_t index = strtoul(key, &end, 10);
        found = found->type == VALUE_LIST && *key && !*end ? value_at(found, index) : map_get(found, key);
    }
    *out = found ? found : args[1] ? args[1] : value_string(arena, "");
    return 0;
}

static struct value *variables_for(const struct pillar *pillar, const struct value *defaults)
{
    static const char *const parameters[] = { "key", "default", NULL };
    static const struct template_function function = { "grains.get", parameters, 1, grains_get };
    struct arena *arena = pillar->arena;
    struct value *variables = value_map(arena), *salt = value_map(arena), *module = value_map(arena);
    FOR_EACH_ENTRY(name, value, defaults)
        map_put(variables, name, value_copy(arena, value));
    map_set(variables, "facts", view_open(arena, pillar->node->facts, NEW(arena, struct trace)));
    map_set(variables, "grains", view_open(arena, pillar->node->grains, NEW(arena, struct trace)));
    map_set(variables, "trusted", view_open(arena, pillar->node->trusted, NEW(arena, struct trace)));
    map_set_text(variables, "saltenv", "base");
    map_set(module, "get", template_function(arena, &function, map_get(variables, "grains")));
    map_set(salt, "grains", module);
    map_set(salt, "grains.get", map_get(module, "get"));
    map_set(variables, "salt", salt);
    return variables;
}

/* The file's path below the data directory. */
static const char *name_of(const struct pillar *pillar, const struct tree_file *file)
{
    return file->path + (starts_with(file->path, pillar->root) ? strlen(pillar->root) : 0);
}

/* a.b is a/b.sls or a/b/init.sls. Each leading dot is a step up from the including file. */
static const struct tree_file *find_include(const struct pillar *pillar, const struct tree_file *from, const char *name)
{
    AUTO_BUF struct buf path = { 0 };
    if (*name == '.')
        buf_printf(&path, "%s/", name_of(pillar, from));
    for (; *name == '.'; name++)
        buf_add_text(&path, "../");
    for (; *name; name++)
        buf_add_char(&path, (char)(*name == '.' ? '/' : *name));
    const struct tree_file *file = find_file(pillar, buf_text(&path), ".sls");
    return file ? file : find_file(pillar, buf_text(&path), "/init.sls");
}

/* Puts data under a path such as "users:admins". */
static const struct value *nested(struct arena *arena, const char *path, const struct value *data)
{
    const char *colon = strchr(path, ':');
    struct value *map = value_map(arena);
    map->pos = data->pos;
    map_put(map, value_bytes(arena, (struct bytes){ path, strcspn(path, ":") }),
            colon ? nested(arena, colon + 1, data) : data);
    return map;
}

static int render(struct pillar *pillar, const struct tree_file *file, const struct value *defaults, int depth,
                  const struct value **out, struct error *err);

/* An include is a name, or {name: {key: PATH, defaults: MAP}}. *out is NULL for a file that was included before. */
static int render_include(struct pillar *pillar, const struct tree_file *from, const struct value *include, int depth,
                          const struct value **out, struct error *err)
{
    static const char *const keys[] = { "key", "defaults", NULL };
    bool detailed = include->type == VALUE_MAP && value_count(include) == 1;
    const struct value *name = detailed ? value_key_at(include, 0) : include;
    const struct value *details = detailed ? value_at(include, 0) : NULL;
    if (config_check_text(name, "an include", err) < 0 || config_check_map(details, "an include", keys, err) < 0 ||
        config_check_text(map_get(details, "key"), "key", err) < 0 ||
        config_check_map(map_get(details, "defaults"), "defaults", NULL, err) < 0)
        return -1;
    const struct tree_file *file = find_include(pillar, from, value_text(name));
    const char *key = map_text(details, "key");
    if (!file)
        return error_at(err, name->pos, "there is no pillar file by this name");
    if (depth >= MAX_INCLUDE_DEPTH || (key && strlen(key) > VALUE_MAX_DEPTH))
        return error_at(err, name->pos, "includes nest deeper than %d files, or the key is too long",
                        MAX_INCLUDE_DEPTH);
    *out = NULL;
    if (!map_get(pillar->seen, file->path) &&
        render(pillar, file, map_get(details, "defaults"), depth + 1, out, err) < 0)
        return error_note(err, "included from %s:%u", from->path, name->pos.line);
    if (*out && key)
        *out = nested(pillar->arena, key, *out);
    return 0;
}

static int render(struct pillar *pillar, const struct tree_file *file, const struct value *defaults, int depth,
                  const struct value **out, struct error *err)
{
    struct arena *arena = pillar->arena;
    const struct template_host host = { pillar, load };
    const struct template *template;
    struct text text;
    struct value *own;
    map_set_bool(pillar->seen, file->path, true);
    if (datafile_template(pillar->node->site->files, file, &template, err) < 0 ||
        template_render(arena, template, name_of(pillar, file), &host, variables_for(pillar, defaults), &text, err) <
            0 ||
        yaml_read_text(arena, &text, YAML_SALT, &own, err) < 0 || config_check_map(own, "a pillar file", NULL, err) < 0)
        return -1;
    if (own->type == VALUE_NULL)
        own = value_map(arena);
    const struct value *includes = map_remove(own, value_string(arena, "include")), *below = NULL, *included;
    if (includes && includes->type != VALUE_LIST)
        return error_at(err, includes->pos, "include must be a list, not %s", value_type_name(includes->type));
    FOR_EACH_ITEM(include, includes) {
        if (render_include(pillar, file, include, depth, &included, err) < 0)
            return -1;
        below = merge_overlay(arena, below, included);
    }
    *out = merge_overlay(arena, below, own);
    return 0;
}

int pillar_render(struct arena *arena, const struct node *node, const char *datadir, const struct tree_file *file,
                  const struct value **out, struct error *err)
{
    const char *root = tree_clean_path(arena, datadir);
    struct pillar pillar = { arena, node, *root ? arena_printf(arena, "%s/", root) : "", value_map(arena) };
    const struct value *data;
    if (render(&pillar, file, NULL, 0, &data, err) < 0)
        return -1;
    if (settle(data, ORIGIN_RENDERED)->height > VALUE_MAX_DEPTH)
        return error_at(err, data->pos, "the pillar nests deeper than %d levels", VALUE_MAX_DEPTH);
    *out = data;
    return 0;
}
