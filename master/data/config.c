#include "master/data/config.h"

#include "common/suggest.h"

/* A render cannot be interrupted, so even a raised limit must end it some day. */
enum { MOST_TIMES_USUAL = 20 };

int config_read(struct arena *arena, const struct tree *tree, const char *path, enum yaml_dialect dialect,
                struct value **out, struct error *err)
{
    const struct tree_file *file = tree_find(tree, path);
    return yaml_read(arena, file ? file->content : bytes_of(""), path, dialect, out, err);
}

static int check_key(const struct value *key, const char *what, const char *const *known, struct error *err)
{
    if (key->type != VALUE_STRING)
        return error_at(err, key->pos, "a key of %s is %s", what, value_type_name(key->type));
    struct suggestion suggestion = { .word = value_text(key) };
    AUTO_BUF struct buf all = { 0 };
    for (; *known; known++) {
        if (bytes_equal(key->string, bytes_of(*known)))
            return 0;
        suggest_offer(&suggestion, *known);
        buf_printf(&all, "%s%s", all.length ? ", " : "; it takes ", *known);
    }
    return error_at(err, key->pos, "unknown key '%s' in %s%s", value_text(key), what,
                    suggestion.best ? suggest_hint(&suggestion) : buf_text(&all));
}

int config_check_map(const struct value *map, const char *what, const char *const *known, struct error *err)
{
    if (map && map->type != VALUE_MAP && map->type != VALUE_NULL)
        return error_at(err, map->pos, "%s must be a map, not %s", what, value_type_name(map->type));
    for (size_t i = 0; known && i < value_count(map); i++)
        if (check_key(value_key_at(map, i), what, known, err) < 0)
            return -1;
    return 0;
}

int config_check_text(const struct value *text, const char *what, struct error *err)
{
    if (!text)
        return 0;
    if (text->type != VALUE_STRING)
        return error_at(err, text->pos, "%s must be a string, not %s%s", what, value_type_name(text->type),
                        value_is_container(text) || text->type == VALUE_NULL ? "" : "; quote it");
    if (text->string.length == 0 || strlen(text->string.data) != text->string.length)
        return error_at(err, text->pos, "%s is empty or holds a NUL", what);
    return 0;
}

int config_check_texts(const struct value *list, const char *what, struct error *err)
{
    if (list && list->type != VALUE_LIST)
        return error_at(err, list->pos, "%s must be a list, not %s", what, value_type_name(list->type));
    AUTO_FREE char *item_name = xprintf("an item of %s", what);
    FOR_EACH_ITEM(item, list)
        if (config_check_text(item, item_name, err) < 0)
            return -1;
    return 0;
}

static int read_own(struct arena *arena, const struct tree *tree, struct value **out, struct error *err)
{
    static const char *const keys[] = { "class_paths", "limits", NULL };
    if (config_read(arena, tree, "reeve.yaml", YAML_SALT, out, err) < 0)
        return -1;
    return config_check_map(*out, "the file", keys, err);
}

int config_limits(struct arena *arena, const struct tree *tree, struct template_limits *out, struct error *err)
{
    static const char *const keys[] = { "template_steps", "template_memory_mib", "template_range", NULL };
    struct template_limits limits = TEMPLATE_USUAL_LIMITS;
    size_t *const fields[] = { &limits.steps, &limits.memory_mib, &limits.range };
    struct value *config;
    if (read_own(arena, tree, &config, err) < 0 || config_check_map(map_get(config, "limits"), "limits", keys, err) < 0)
        return -1;
    for (size_t i = 0; i < COUNT(fields); i++) {
        const struct value *given = map_get(map_get(config, "limits"), keys[i]);
        const size_t most = *fields[i] * MOST_TIMES_USUAL;
        if (given && (given->type != VALUE_INT || given->integer < 1 || (uint64_t)given->integer > most))
            return error_at(err, given->pos, "%s must be a whole number from 1 to %zu", keys[i], most);
        *fields[i] = given ? (size_t)given->integer : *fields[i];
    }
    *out = limits;
    return 0;
}

int config_class_paths(struct arena *arena, const struct tree *tree, struct value **out, struct error *err)
{
    struct value *config, *roots = value_list(arena);
    if (read_own(arena, tree, &config, err) < 0)
        return -1;
    const struct value *paths = map_get(config, "class_paths");
    if (!value_is(paths, VALUE_NULL) && config_check_texts(paths, "class_paths", err) < 0)
        return -1;
    FOR_EACH_ITEM(path, paths) {
        const char *clean = tree_clean_path(arena, value_text(path));
        if (!clean[strspn(clean, "./")])
            return error_at(err, path->pos, "a class path cannot hold the site, since salt:// would serve its data");
        struct value *root = value_string(arena, arena_printf(arena, "%s/", clean));
        root->pos = path->pos;
        list_add(roots, root);
    }
    *out = roots;
    return 0;
}
