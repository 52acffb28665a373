#include "master/data/layers.h"

#include "master/data/glob.h"
#include "master/data/key.h"
#include "master/data/pillar.h"
#include "master/data/ruby.h"
#include "master/data/scope.h"
#include "master/data/settle.h"
#include "master/data/site_parts.h"

enum { MAX_MAPPED_ITEMS = 10000 };

struct resolver {
    struct arena *arena;
    const struct site *site;
    struct scope scope;
    const char *datadir;
    struct layer *layer;
    struct value *unmatched;
};

static bool is_one_component(struct bytes text)
{
    return !memchr(text.data, '/', text.length) && strlen(text.data) == text.length && !streq(text.data, ".") &&
           !streq(text.data, "..");
}

/* Unlike in data, a variable's value is not interpolated again: that would let one fact stand for an unpinned one. */
static int add_variable(struct resolver *resolver, const char *variable, bool globbed, struct buf *out,
                        struct error *err)
{
    const struct value *value = NULL;
    if (*variable && scope_read(resolver->arena, &resolver->scope, variable, &value, err) < 0)
        return error_wrap(err, "%%{%s}", variable);
    AUTO_BUF struct buf text = { 0 };
    ruby_print(value, &text);
    if (!is_one_component(buf_bytes(&text)))
        return error_set(err, "for this node %%{%s} is not one component of a path: it holds a '/', or is '.' or '..'",
                         variable);
    if (globbed)
        glob_escape(buf_bytes(&text), out);
    else
        buf_add(out, text.data, text.length);
    return 0;
}

static int fill(struct resolver *resolver, const struct value *pattern, bool globbed, const char **out,
                struct error *err)
{
    AUTO_BUF struct buf text = { 0 };
    size_t done = 0;
    for (struct token token = { 0 }; token_next(resolver->arena, pattern->string, &token); done = token.end) {
        buf_add(&text, value_text(pattern) + done, token.start - done);
        if (add_variable(resolver, token.argument, globbed, &text, err) < 0)
            return error_locate(err, pattern->pos);
    }
    buf_add_text(&text, value_text(pattern) + done);
    *out = arena_strdup(resolver->arena, buf_text(&text));
    return 0;
}

static const struct value *instances_in(const struct value *data)
{
    const struct value *instances = map_get(map_get(data, "terraform"), "instances");
    return value_is(instances, VALUE_MAP) ? instances : NULL;
}

/* {terraform: {self: the node's instance}} */
static const struct value *terraform_self(const struct resolver *resolver, const struct value *data)
{
    const char *hostname = resolver->layer->option;
    const struct value *self =
        map_get(instances_in(data), hostname ? hostname : map_text(resolver->scope.node->trusted, "hostname"));
    struct value *top = value_map(resolver->arena), *terraform = value_map(resolver->arena);
    struct value *nothing = value_map(resolver->arena);
    terraform->pos = nothing->pos = self ? self->pos : data->pos;
    map_set(terraform, "self", self && self->type != VALUE_NULL ? self : nothing);
    map_set(top, "terraform", terraform);
    return settle(top, ORIGIN_HIERA);
}

static int add_source(struct resolver *resolver, const char *path, struct error *err)
{
    struct layer *layer = resolver->layer;
    enum backend backend = layer->level->backend;
    const struct tree_file *file = tree_find(resolver->site->tree, path);
    const struct value *data = NULL;
    if (file && (datafile_is_template(file, backend)
                     ? pillar_render(resolver->arena, resolver->scope.node, resolver->datadir, file, &data, err)
                     : datafile_map(resolver->site->files, file, backend, &data, err)) < 0)
        return -1;
    PUSH(resolver->arena, layer->sources, layer->count, (struct source){ path, data });
    return 0;
}

static int add_matches(struct resolver *resolver, const char *pattern, struct error *err)
{
    struct value *globs = value_list(resolver->arena);
    if (glob_expand(resolver->arena, pattern, globs, err) < 0)
        return -1;
    const struct tree_file **all = NULL;
    size_t total = 0;
    FOR_EACH_ITEM(glob, globs) {
        size_t count;
        const struct tree_file **files = glob_find(resolver->arena, resolver->site->tree, value_text(glob), &count);
        if (count == 0)
            list_add(resolver->unmatched, glob);
        for (size_t i = 0; i < count; i++)
            PUSH(resolver->arena, all, total, files[i]);
    }
    total = all ? glob_order(pattern, all, total) : 0;
    for (size_t i = 0; i < total; i++)
        if (add_source(resolver, all[i]->path, err) < 0)
            return -1;
    return 0;
}

static int add_location(struct resolver *resolver, const struct value *location, struct error *err)
{
    bool globbed = resolver->layer->level->globbed;
    const char *path;
    if (fill(resolver, location, globbed, &path, err) < 0)
        return -1;
    if (*path != '/')
        path = arena_printf(resolver->arena, "%s/%s", resolver->datadir, path);
    if (globbed)
        return add_matches(resolver, path, err) < 0 ? error_locate(err, location->pos) : 0;
    return add_source(resolver, tree_clean_path(resolver->arena, path), err);
}

/* A string is its own one item, and a map gives pairs of key and item. */
static int read_mapped_items(struct resolver *resolver, const struct value **out, struct error *err)
{
    const struct value *variable = resolver->layer->level->mapped_source, *value;
    if (scope_read(resolver->arena, &resolver->scope, value_text(variable), &value, err) < 0)
        return error_locate(err, variable->pos);
    bool scalar = value && !value_is_container(value) && value->type != VALUE_NULL;
    if ((scalar && value->type != VALUE_STRING) || value_count(value) > MAX_MAPPED_ITEMS)
        return error_at(err, variable->pos, "for this node %s is not a string, or a list of at most %d items",
                        value_text(variable), MAX_MAPPED_ITEMS);
    struct value *items = ruby_pairs(resolver->arena, value);
    if (scalar && value->string.length > 0)
        list_add(items, value);
    *out = value_is(value, VALUE_LIST) ? value : items;
    return 0;
}

static int add_mapped(struct resolver *resolver, struct error *err)
{
    const struct level *level = resolver->layer->level;
    const struct value *items;
    if (read_mapped_items(resolver, &items, err) < 0)
        return -1;
    resolver->scope.local_name = level->mapped_name;
    FOR_EACH_ITEM(item, items) {
        resolver->scope.local = item;
        if (add_location(resolver, value_at(level->locations, 0), err) < 0)
            return -1;
    }
    return 0;
}

static int find_sources(struct resolver *resolver, const struct level *level, struct error *err)
{
    resolver->unmatched = value_list(resolver->arena);
    *resolver->layer = (struct layer){ level, .unmatched = resolver->unmatched };
    if (fill(resolver, level->datadir, level->globbed, &resolver->datadir, err) < 0 ||
        (level->option && fill(resolver, level->option, false, &resolver->layer->option, err) < 0))
        return -1;
    if (level->mapped_source)
        return add_mapped(resolver, err);
    FOR_EACH_ITEM(location, level->locations)
        if (add_location(resolver, location, err) < 0)
            return -1;
    return 0;
}

int layers_resolve(struct arena *arena, const struct node *node, const struct layer **out, struct error *err)
{
    const struct hierarchy *hierarchy = &node->site->hierarchy;
    struct layer *layers = NEW_ARRAY(arena, struct layer, hierarchy->count);
    for (size_t i = 0; i < hierarchy->count; i++) {
        struct resolver resolver = { arena, node->site, { node, .in_hierarchy = true }, .layer = &layers[i] };
        if (find_sources(&resolver, &hierarchy->levels[i], err) < 0)
            return -1;
        for (size_t j = 0; hierarchy->levels[i].backend == BACKEND_TERRAFORM_SELF && j < layers[i].count; j++)
            if (layers[i].sources[j].data)
                layers[i].sources[j].data = terraform_self(&resolver, layers[i].sources[j].data);
    }
    *out = layers;
    return 0;
}

const struct value *layers_terraform_instances(struct arena *arena, const struct node *node)
{
    const struct hierarchy *hierarchy = &node->site->hierarchy;
    for (size_t i = 0; i < hierarchy->count; i++) {
        struct layer layer;
        struct resolver resolver = { arena, node->site, { node, .in_hierarchy = true }, .layer = &layer };
        struct error ignored; /* every lookup reports it */
        if (hierarchy->levels[i].backend != BACKEND_TERRAFORM_SELF ||
            find_sources(&resolver, &hierarchy->levels[i], &ignored) < 0)
            continue;
        for (size_t j = 0; j < layer.count; j++)
            if (instances_in(layer.sources[j].data))
                return instances_in(layer.sources[j].data);
    }
    return NULL;
}
