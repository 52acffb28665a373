#include "master/data/pillar.h"

#include "common/lists.h"
#include "common/view.h"
#include "master/data/config.h"
#include "master/data/merge.h"
#include "master/data/settle.h"
#include "master/data/site_parts.h"
#include "master/data/sls_root.h"
#include "master/template/salt.h"

enum { MAX_INCLUDE_DEPTH = 32, MAX_MERGES = 100000 };

struct pillar {
    struct arena *arena;
    const struct node *node;
    struct sls_root root;
    struct value *rendered; /* by path: each file's own data, without what it includes */
    size_t merges;
};

/* One file, on its way to being data. */
struct part {
    struct salt_host salt;
    struct pillar *pillar;
    const struct tree_file *file;
    const struct value *defaults; /* more variables, or NULL */
    int depth;
    struct value *grains, *nothing;
};

static struct value *grains_of(struct salt_host *host)
{
    return CONTAINER_OF(host, struct part, salt)->grains;
}

/* As in Salt, the pillar is empty while it is being made. */
static struct value *pillar_of(struct salt_host *host)
{
    return CONTAINER_OF(host, struct part, salt)->nothing;
}

static struct value *id_of(struct salt_host *host)
{
    return value_string(host->arena, CONTAINER_OF(host, struct part, salt)->pillar->node->name);
}

static int load(void *self, const char *name, const struct template **out, struct error *err)
{
    const struct pillar *pillar = self;
    const struct tree_file *file = sls_root_file(pillar->arena, &pillar->root, name);
    *out = NULL;
    return file ? datafile_template(pillar->node->site->files, file, out, err) : 0;
}

static struct value *view(struct arena *arena, const struct value *frozen)
{
    return view_open(arena, frozen, NEW(arena, struct trace));
}

static struct value *variables_for(struct part *part)
{
    struct arena *arena = part->pillar->arena;
    const struct node *node = part->pillar->node;
    const char *path = part->file->path, *root = part->pillar->root.prefix;
    path += starts_with(path, root) ? strlen(root) : 0;
    part->salt = (struct salt_host){ arena, path, sls_name_of_path(arena, path), grains_of, pillar_of, id_of };
    part->grains = view(arena, node->grains);
    part->nothing = value_map(arena);

    struct value *variables = salt_variables(&part->salt);
    map_set(variables, "facts", view(arena, node->facts));
    map_set(variables, "trusted", view(arena, node->trusted));
    FOR_EACH_ENTRY(name, value, part->defaults)
        map_put(variables, name, value_copy(arena, value));
    return variables;
}

static int read_own(struct part *part, struct value **out, struct error *err)
{
    struct pillar *pillar = part->pillar;
    struct value *variables = variables_for(part);
    const struct template_host host = { pillar, load, .limits = site_limits(pillar->node->site) };
    const struct template *template;
    struct text text;
    bool jinja;
    if (sls_uses_jinja(part->file, &jinja, err) < 0)
        return -1;
    if (!jinja)
        return yaml_read(pillar->arena, part->file->content, part->file->path, YAML_SALT, out, err);
    if (datafile_template(pillar->node->site->files, part->file, &template, err) < 0 ||
        template_render(pillar->arena, template, part->salt.path, &host, variables, &text, err) < 0 ||
        yaml_read_text(pillar->arena, &text, YAML_SALT, out, err) < 0)
        return -1;
    return blocks_check_written(&text, *out, err);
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

static int render(struct part *part, const struct value **out, struct error *err);

/* A request for the files that a name or a glob stands for. */
struct request {
    const struct value *written;
    struct value *names;
    const char *key; /* where their data goes, or NULL */
    const struct value *defaults;
    bool afresh; /* else a file that was rendered before gives just its own data, as it was then */
};

/* Merges the files over *data. */
static int merge_files(const struct part *from, const struct request *request, const struct value **data,
                       struct error *err)
{
    struct pillar *pillar = from->pillar;
    struct pos pos = request->written->pos;
    if (value_count(request->names) == 0)
        return error_at(err, pos, "there is no pillar file by this name");
    if (from->depth >= MAX_INCLUDE_DEPTH || (pillar->merges += value_count(request->names)) > MAX_MERGES)
        return error_at(err, pos, "includes nest deeper than %d files, or are more than %d", MAX_INCLUDE_DEPTH,
                        MAX_MERGES);
    FOR_EACH_ITEM(name, request->names) {
        struct part part = { .pillar = pillar, .defaults = request->defaults, .depth = from->depth + 1 };
        part.file = sls_root_find(pillar->arena, &pillar->root, value_text(name));
        const struct value *more = request->afresh ? NULL : map_get(pillar->rendered, part.file->path);
        if (!more && render(&part, &more, err) < 0)
            return error_note(err, "included from %s:%u", from->file->path, pos.line);
        if (value_count(more) > 0)
            *data =
                merge_overlay(pillar->arena, *data, request->key ? nested(pillar->arena, request->key, more) : more);
    }
    return 0;
}

/* Salt seeks a name at the root with its dots stripped, and then again; if it has a dot, beside the including file. */
static struct value *included_names(struct part *from, const char *name)
{
    struct arena *arena = from->pillar->arena;
    struct value *names = value_list(arena);
    sls_root_match(arena, &from->pillar->root, name + strspn(name, "."), names);
    if (*name == '.') {
        const char *package = value_text(salt_variable(&from->salt, "slsdotpath"));
        name = *package ? arena_printf(arena, "%s%s", package, name) : name + 1;
    }
    sls_root_match(arena, &from->pillar->root, name, names);
    return names;
}

/* An include is a name, or {name: {key: PATH, defaults: MAP}}. As in Salt, defaults last until the next such map. */
static int merge_includes(struct part *from, const struct value *includes, const struct value **data, struct error *err)
{
    static const char *const keys[] = { "key", "defaults", NULL };
    const struct value *defaults = from->defaults;
    if (includes && includes->type != VALUE_LIST)
        return error_at(err, includes->pos, "include must be a list, not %s", value_type_name(includes->type));
    FOR_EACH_ITEM(include, includes) {
        bool detailed = include->type == VALUE_MAP && value_count(include) == 1;
        const struct value *name = detailed ? value_key_at(include, 0) : include;
        const struct value *details = detailed ? value_at(include, 0) : NULL, *key = map_get(details, "key");
        defaults = detailed ? map_get(details, "defaults") : defaults;
        if (config_check_text(name, "an include", err) < 0 || config_check_map(details, "an include", keys, err) < 0 ||
            config_check_text(key, "key", err) < 0 || config_check_map(defaults, "defaults", NULL, err) < 0)
            return -1;
        if (key && key->string.length > VALUE_MAX_DEPTH)
            return error_at(err, key->pos, "this key is longer than %d bytes", VALUE_MAX_DEPTH);
        struct request request = { name, included_names(from, value_text(name)), value_text(key), defaults };
        if (merge_files(from, &request, data, err) < 0)
            return -1;
    }
    return 0;
}

/* This is Salt's top file with tags for targets: written order, and each name where it first applies. */
static int merge_by_tag(const struct part *from, const struct value *by_tag, const struct value **data,
                        struct error *err)
{
    struct pillar *pillar = from->pillar;
    struct value *seen = value_map(pillar->arena);
    if (config_check_map(by_tag, PILLAR_BY_TAG, NULL, err) < 0)
        return -1;
    FOR_EACH_ENTRY(tag, names, by_tag) {
        if (config_check_text(tag, "a tag", err) < 0 || config_check_texts(names, "what a tag includes", err) < 0)
            return -1;
        const struct value *wanted = list_has(pillar->node->tags, tag) ? names : NULL;
        FOR_EACH_ITEM(name, wanted) {
            if (map_find(seen, name))
                continue;
            map_put(seen, name, name);
            struct request request = { name, value_list(pillar->arena), .afresh = true };
            sls_root_match(pillar->arena, &pillar->root, value_text(name), request.names);
            if (merge_files(from, &request, data, err) < 0)
                return -1;
        }
    }
    return 0;
}

static int render(struct part *part, const struct value **out, struct error *err)
{
    struct arena *arena = part->pillar->arena;
    struct value *own;
    if (read_own(part, &own, err) < 0 || config_check_map(own, "a pillar file", NULL, err) < 0)
        return -1;
    if (own->type == VALUE_NULL)
        own = value_map(arena);
    const struct value *includes = map_remove(own, value_string(arena, "include")), *below = NULL;
    const struct value *by_tag = map_remove(own, value_string(arena, PILLAR_BY_TAG));
    map_set(part->pillar->rendered, part->file->path, own);
    if (merge_includes(part, includes, &below, err) < 0 || merge_by_tag(part, by_tag, &below, err) < 0)
        return -1;
    *out = merge_overlay(arena, below, own);
    return 0;
}

int pillar_render(struct arena *arena, const struct node *node, const char *datadir, const struct tree_file *file,
                  const struct value **out, struct error *err)
{
    const char *root = tree_clean_path(arena, datadir);
    struct pillar pillar = {
        arena, node, { node->site->tree, *root ? arena_printf(arena, "%s/", root) : "" }, value_map(arena)
    };
    const struct value *data;
    if (render(&(struct part){ .pillar = &pillar, .file = file }, &data, err) < 0)
        return -1;
    if (settle(data, ORIGIN_RENDERED)->height > VALUE_MAX_DEPTH)
        return error_at(err, data->pos, "the pillar nests deeper than %d levels", VALUE_MAX_DEPTH);
    *out = data;
    return 0;
}
