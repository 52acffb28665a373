#include "master/data/reach.h"

#include "common/table.h"
#include "master/data/glob.h"
#include "master/data/key.h"
#include "master/data/scope.h"
#include "master/data/site_parts.h"

/* The variables of one path. */
struct choice {
    size_t count;
    const char *fact;
    bool granted; /* one is the node's name or tag */
};

static void weigh_variable(struct arena *arena, const char *variable, struct choice *choice)
{
    choice->count++;
    if (scope_is_granted(arena, variable))
        choice->granted = true;
    else if (!choice->fact && !scope_is_trusted(variable))
        choice->fact = variable;
}

static void weigh_text(struct arena *arena, const struct level *level, const struct value *text, struct choice *choice)
{
    for (struct token token = { 0 }; token_next(arena, text->string, &token);) {
        const char *root = arena_copy(arena, token.argument, strcspn(token.argument, "."));
        bool mapped = level->mapped_name && streq(root, value_text(level->mapped_name));
        if (*token.argument)
            weigh_variable(arena, mapped ? value_text(level->mapped_source) : token.argument, choice);
    }
}

/* Whether glob gives the file only because the classes lie below the data. Data may also lie among the classes. */
static bool is_class_file(const struct site *site, const struct tree_file *file, const char *glob)
{
    FOR_EACH_ITEM(root, site->class_roots)
        if (starts_with(file->path, value_text(root)) && !starts_with(glob, value_text(root)))
            return true;
    return false;
}

static void add_matches(struct arena *arena, const struct site *site, const struct value *globs, struct reached how,
                        struct reach *reach)
{
    FOR_EACH_ITEM(glob, globs) {
        size_t count;
        const struct tree_file **files = glob_find(arena, site->tree, value_text(glob), &count);
        for (size_t i = 0; i < count; i++) {
            how.file = files[i];
            if (!how.imported || !is_class_file(site, how.file, value_text(glob)))
                PUSH(arena, reach->items, reach->count, how);
        }
    }
}

static void add_level(struct arena *arena, const struct site *site, const struct level *level, struct reach *reach)
{
    struct error ignored; /* the site would not have opened */
    FOR_EACH_ITEM(location, level->locations) {
        struct choice choice = { 0 };
        struct value *globs = value_list(arena);
        weigh_text(arena, level, level->datadir, &choice);
        weigh_text(arena, level, location, &choice);
        level_location_reach(arena, level, location, globs, &ignored);
        add_matches(
            arena, site, globs,
            (struct reached){ NULL, level, .fixed = !choice.count, .fact = choice.granted ? NULL : choice.fact },
            reach);
    }
    struct value *globs = value_list(arena);
    if (level->backend == BACKEND_PILLAR && level_datadir_reach(arena, level, globs, &ignored) == 0)
        add_matches(arena, site, globs, (struct reached){ NULL, level, .imported = true }, reach);
}

struct reach site_reach(struct arena *arena, const struct site *site)
{
    struct reach all = { 0 }, reach = { 0 };
    AUTO_TABLE struct table seen = { 0 };
    for (size_t i = 0; i < site->hierarchy.count; i++)
        add_level(arena, site, &site->hierarchy.levels[i], &all);
    for (int imported = 0; imported < 2; imported++) {
        for (size_t i = 0; i < all.count; i++) {
            struct bytes path = bytes_of(all.items[i].file->path);
            if (all.items[i].imported != imported || (imported && table_get(&seen, path)))
                continue;
            table_put(&seen, path, &all);
            PUSH(arena, reach.items, reach.count, all.items[i]);
        }
    }
    return reach;
}

const struct value *reached_map(const struct site *site, const struct reached *reached)
{
    const struct template *template;
    const struct value *map;
    struct error ignored;
    if (datafile_is_template(reached->file, reached->level->backend)
            ? datafile_template(site->files, reached->file, &template, &ignored) < 0 || !template_is_plain(template)
            : reached->imported)
        return NULL;
    return datafile_map(site->files, reached->file, reached->level->backend, &map, &ignored) < 0 ? NULL : map;
}
