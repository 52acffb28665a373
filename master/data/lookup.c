#include "master/data/lookup.h"

#include "common/table.h"
#include "master/data/convert.h"
#include "master/data/interpolate.h"
#include "master/data/key.h"
#include "master/data/settle.h"
#include "master/data/site_parts.h"

#define OPTIONS_KEY "lookup_options"

enum { MAX_CHAIN = 100 };

/* Puppet folds once more, over its global, environment and module layers. */
enum { PUPPET_LAYERS = 3 };

struct pattern {
    const struct regex *regex;
    const struct value *entry;
};

struct answer {
    const struct value *value; /* NULL if the key was not found */
};

struct lookup {
    struct arena *arena;
    struct interpolator interpolator;
    const struct node *node;
    const struct layer *layers;
    size_t layer_count;

    const struct value *options; /* NULL until they are read */
    struct pattern *patterns;
    size_t pattern_count;

    struct table roots[MERGE_DEEP + 1], keys[MERGE_DEEP + 1], pillars; /* of answers */
    const struct value *pillar_keys;

    const char *chain[MAX_CHAIN]; /* the keys that are being looked up, each needed by the one before */
    size_t chain_length;
};

static void release(void *resource)
{
    struct lookup *lookup = resource;
    for (size_t i = 0; i < COUNT(lookup->roots); i++) {
        table_free(&lookup->roots[i]);
        table_free(&lookup->keys[i]);
    }
    table_free(&lookup->pillars);
    arena_free(&lookup->arena);
}

static int look_up_again(struct interpolator *interpolator, const char *key, const struct value **out,
                         struct error *err)
{
    return lookup_key(CONTAINER_OF(interpolator, struct lookup, interpolator), key, MERGE_DEFAULT, out, err);
}

int lookup_new(struct arena *arena, const struct node *node, struct lookup **out, struct error *err)
{
    struct lookup *lookup = NEW(arena, struct lookup);
    lookup->arena = arena_new();
    arena_defer(arena, release, lookup);
    lookup->interpolator = (struct interpolator){ lookup->arena, node, look_up_again };
    lookup->node = node;
    lookup->layer_count = node->site->hierarchy.count;
    if (layers_resolve(lookup->arena, node, &lookup->layers, err) < 0)
        return -1;
    *out = lookup;
    return 0;
}

static bool recall(const struct table *answers, struct bytes key, const struct value **out)
{
    const struct answer *answer = table_get(answers, key);
    if (answer)
        *out = answer->value;
    return answer != NULL;
}

static void remember(struct lookup *lookup, struct table *answers, struct bytes key, const struct value *value)
{
    struct answer *answer = NEW(lookup->arena, struct answer);
    answer->value = value;
    table_put(answers, (struct bytes){ arena_copy(lookup->arena, key.data, key.length), key.length }, answer);
}

static int enter(struct lookup *lookup, const char *key, struct error *err)
{
    size_t first = 0;
    while (first < lookup->chain_length && !streq(lookup->chain[first], key))
        first++;
    if (first < lookup->chain_length) {
        AUTO_BUF struct buf cycle = { 0 };
        for (size_t i = first; i < lookup->chain_length; i++)
            buf_printf(&cycle, "%s -> ", lookup->chain[i]);
        return error_set(err, "a key needs itself: %s%s", cycle.data, key);
    }
    if (lookup->chain_length == MAX_CHAIN)
        return error_set(err, "keys refer to one another more than %d deep", MAX_CHAIN);
    if (lookup->chain_length == 0)
        lookup->interpolator.work = 0;
    lookup->chain[lookup->chain_length++] = key;
    return 0;
}

struct search {
    const struct value *key;
    struct strategy strategy;
    const char *const *path; /* if set, the only part of the value that matters; it ends with NULL */
};

/* value with nothing in it but what lies along path. */
static const struct value *pruned(struct arena *arena, const struct value *value, const char *const *path)
{
    if (!*path || (value->type == VALUE_STRING && starts_with(value_text(value), "%{alias(")))
        return value;
    struct value *map = value_map(arena);
    if (map_get(value, *path))
        map_set(map, *path, pruned(arena, map_get(value, *path), path + 1));
    return settle(map, ORIGIN_HIERA);
}

static int search_layer(struct lookup *lookup, const struct layer *layer, const struct search *search,
                        const struct value **out, struct error *err)
{
    const struct value *result = NULL;
    for (size_t i = 0; i < layer->count && !(result && search->strategy.kind == MERGE_FIRST); i++) {
        const struct value *value = map_find(layer->sources[i].data, search->key);
        if (value && search->path)
            value = pruned(lookup->arena, value, search->path);
        if (value && (interpolate(&lookup->interpolator, layer, value, &value, err) < 0 ||
                      merge_fold(lookup->arena, &search->strategy, layer->count, &result, value, err) < 0))
            return -1;
    }
    *out = result;
    return 0;
}

static int search_layers(struct lookup *lookup, const struct search *search, const struct value **out,
                         struct error *err)
{
    const struct value *merged = NULL, *result = NULL, *value;
    for (size_t i = 0; i < lookup->layer_count && !(merged && search->strategy.kind == MERGE_FIRST); i++)
        if (search_layer(lookup, &lookup->layers[i], search, &value, err) < 0 ||
            (value && merge_fold(lookup->arena, &search->strategy, lookup->layer_count, &merged, value, err) < 0))
            return -1;
    if (merged && merge_fold(lookup->arena, &search->strategy, PUPPET_LAYERS, &result, merged, err) < 0)
        return -1;
    *out = result ? settle(result, ORIGIN_HIERA) : NULL;
    return 0;
}

static int add_pattern(struct lookup *lookup, const struct value *key, const struct value *entry, struct error *err)
{
    struct pattern pattern = { .entry = entry };
    /* The site's memory is not for nodes to fill. */
    if ((key->reported ? regex_compile(lookup->arena, key->string, REGEX_RUBY, &pattern.regex, err)
                       : datafile_regex(lookup->node->site->files, key, &pattern.regex, err)) < 0)
        return error_locate(err, key->pos);
    PUSH(lookup->arena, lookup->patterns, lookup->pattern_count, pattern);
    return 0;
}

static int read_options(struct lookup *lookup, struct error *err)
{
    const struct value *options;
    if (enter(lookup, OPTIONS_KEY, err) < 0)
        return -1;
    int result = search_layers(lookup, &(struct search){ value_string(lookup->arena, OPTIONS_KEY), { MERGE_HASH } },
                               &options, err);
    lookup->chain_length--;
    if (result < 0)
        return error_wrap(err, OPTIONS_KEY);
    if (options && options->type != VALUE_MAP && options->type != VALUE_NULL)
        return error_at(err, options->pos, OPTIONS_KEY " must be a map, not %s", value_type_name(options->type));
    lookup->patterns = NULL;
    lookup->pattern_count = 0;
    FOR_EACH_ENTRY(key, entry, options) {
        if (key->type != VALUE_STRING)
            return error_at(err, key->pos, "a key of " OPTIONS_KEY " must be a string; quote it");
        if (key->string.data[0] == '^' && add_pattern(lookup, key, entry, err) < 0)
            return -1;
    }
    lookup->options = options ? options : value_null(lookup->arena);
    return 0;
}

/* The entry of lookup_options for a top-level key, or NULL. */
static int options_for(struct lookup *lookup, const struct value *key, const struct value **out, struct error *err)
{
    if (!lookup->options && read_options(lookup, err) < 0)
        return -1;
    const struct value *entry = map_find(lookup->options, key);
    entry = value_is(entry, VALUE_NULL) ? NULL : entry;
    for (size_t i = 0; !entry && key->type == VALUE_STRING && i < lookup->pattern_count; i++) {
        int found = regex_test(lookup->patterns[i].regex, key->string, err);
        if (found < 0)
            return error_locate(err, lookup->patterns[i].entry->pos);
        entry = found ? lookup->patterns[i].entry : NULL;
    }
    /* Puppet finds no option in a string either. */
    if (entry && entry->type != VALUE_MAP && entry->type != VALUE_NULL && entry->type != VALUE_STRING)
        return error_at(err, entry->pos, "an entry of " OPTIONS_KEY " must be a map, as in {merge: deep}");
    *out = entry;
    return 0;
}

static int plan_route(struct lookup *lookup, const struct value *root, enum merge merge, struct route *out,
                      struct error *err)
{
    const struct value *options;
    struct strategy strategy = { merge };
    if (options_for(lookup, root, &options, err) < 0 ||
        (merge == MERGE_DEFAULT && strategy_read(map_get(options, "merge"), &strategy, err) < 0))
        return -1;
    const struct value *conversion = map_get(options, "convert_to");
    *out = (struct route){ root, strategy, value_is(conversion, VALUE_NULL) ? NULL : conversion, lookup->layers,
                           lookup->layer_count };
    return 0;
}

int lookup_route(struct lookup *lookup, const char *key, enum merge merge, struct route *out, struct error *err)
{
    struct value *segments;
    if (key_split(lookup->arena, key, &segments, err) < 0)
        return -1;
    return plan_route(lookup, value_at(segments, 0), merge, out, err);
}

static bool is_options_key(const struct value *key)
{
    return key->type == VALUE_STRING && streq(value_text(key), OPTIONS_KEY);
}

static int find_key(struct lookup *lookup, const char *key, enum merge merge, const struct value **out,
                    struct error *err)
{
    struct value *segments;
    struct route route;
    const struct value *value = NULL;
    if (key_split(lookup->arena, key, &segments, err) < 0 ||
        plan_route(lookup, value_at(segments, 0), merge, &route, err) < 0)
        return -1;
    if (!is_options_key(route.root) && !recall(&lookup->roots[merge], route.root->string, &value)) {
        if (search_layers(lookup, &(struct search){ route.root, route.strategy }, &value, err) < 0)
            return -1;
        remember(lookup, &lookup->roots[merge], route.root->string, value);
    }
    if (key_dig(value, segments, 1, &value, err) < 0 ||
        (value && route.conversion && convert_to(lookup->arena, route.conversion, value, &value, err) < 0))
        return -1;
    remember(lookup, &lookup->keys[merge], bytes_of(key), value);
    *out = value;
    return 0;
}

int lookup_key(struct lookup *lookup, const char *key, enum merge merge, const struct value **out, struct error *err)
{
    if (enter(lookup, key, err) < 0)
        return -1;
    int result = recall(&lookup->keys[merge], bytes_of(key), out) ? 0 : find_key(lookup, key, merge, out, err);
    lookup->chain_length--;
    return result;
}

/* Salt's merge of the pillar levels, if one of them is the first to have the key; else *out stays as it is. */
static int merge_pillars(struct lookup *lookup, const struct value *key, const struct value **out, struct error *err)
{
    const struct value *merged = NULL;
    const struct layer *first = NULL;
    for (size_t i = lookup->layer_count; i-- > 0;)
        for (size_t j = lookup->layers[i].count; j-- > 0;) {
            const struct value *value = map_find(lookup->layers[i].sources[j].data, key);
            if (!value)
                continue;
            first = lookup->layers[i].level->backend == BACKEND_PILLAR ? &lookup->layers[i] : NULL;
            if (first)
                merged = merge_overlay(lookup->arena, merged, value);
        }
    return first ? interpolate(&lookup->interpolator, first, settle(merged, ORIGIN_PILLAR), out, err) : 0;
}

static int find_pillar(struct lookup *lookup, const struct value *key, const struct value **out, struct error *err)
{
    struct route route;
    if (plan_route(lookup, key, MERGE_DEFAULT, &route, err) < 0)
        return -1;
    const struct value *value = NULL;
    if ((!route.strategy.pos.file && merge_pillars(lookup, key, &value, err) < 0) ||
        (!value && search_layers(lookup, &(struct search){ key, route.strategy }, &value, err) < 0) ||
        (value && route.conversion && convert_to(lookup->arena, route.conversion, value, &value, err) < 0))
        return -1;
    *out = value;
    return 0;
}

int lookup_pillar(struct lookup *lookup, const struct value *key, const struct value **out, struct error *err)
{
    if (is_options_key(key)) {
        *out = NULL;
        return 0;
    }
    if (key->type == VALUE_STRING && recall(&lookup->pillars, key->string, out))
        return 0;
    if (enter(lookup, "", err) < 0)
        return -1;
    int result = find_pillar(lookup, key, out, err);
    lookup->chain_length--;
    if (result == 0 && key->type == VALUE_STRING)
        remember(lookup, &lookup->pillars, key->string, *out);
    return result;
}

const struct value *lookup_pillar_keys(struct lookup *lookup)
{
    if (!lookup->pillar_keys) {
        struct value *keys = value_map(lookup->arena);
        const struct value *nothing = value_null(lookup->arena);
        for (size_t i = lookup->layer_count; i-- > 0;)
            for (size_t j = lookup->layers[i].count; j-- > 0;)
                FOR_EACH_ENTRY(key, item, lookup->layers[i].sources[j].data)
                    if (!is_options_key(key))
                        map_put(keys, key, nothing);
        lookup->pillar_keys = value_freeze(keys);
    }
    return lookup->pillar_keys;
}

int lookup_terraform_tags(struct lookup *lookup, const struct value **out, struct error *err)
{
    static const char *const path[] = { "self", "tags", NULL };
    struct search search = { value_string(lookup->arena, "terraform"), { MERGE_FIRST }, path };
    const struct value *found;
    struct route route;
    if (search_layers(lookup, &search, &found, err) < 0)
        return -1;
    /* Most sites have no such key, and need not read lookup_options for it. */
    if (found) {
        if (plan_route(lookup, search.key, MERGE_DEFAULT, &route, err) < 0)
            return -1;
        search.strategy = route.strategy;
        if (route.strategy.kind != MERGE_UNIQUE && search_layers(lookup, &search, &found, err) < 0)
            return -1;
    }
    *out = map_get(map_get(found, "self"), "tags");
    return 0;
}
