/* site_check.c - the faults in a site's data files and hierarchy, whichever node would meet them. */
#include "master/data/key.h"
#include "master/data/reach.h"
#include "master/data/scope.h"
#include "master/data/site_parts.h"

static int check_file(const struct site *site, const struct reached *reached, struct error *err)
{
    const struct tree_file *file = reached->file;
    const struct template *template;
    const struct value *map;
    if (datafile_is_template(file, reached->level->backend) || (reached->imported && ends_with(file->path, ".jinja")))
        return datafile_template(site->files, file, &template, err);
    return reached->imported ? 0 : datafile_map(site->files, file, reached->level->backend, &map, err);
}

static int check_files(const struct site *site, struct sink *sink, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct reach reach = site_reach(arena, site);
    for (size_t i = 0; i < reach.count; i++)
        if ((sink || !reach.items[i].imported) && check_file(site, &reach.items[i], err) < 0 && tolerate(sink, err) < 0)
            return -1;
    return 0;
}

int site_check(const struct site *site, struct error *err)
{
    return check_files(site, NULL, err);
}

void site_check_all(const struct site *site, struct sink *sink)
{
    struct error err;
    check_files(site, sink, &err);
}

void site_check_variables(const struct site *site, struct sink *sink)
{
    AUTO_ARENA struct arena *arena = arena_new();
    FOR_EACH_ITEM(segments, site->hierarchy.variables) {
        struct error err;
        if (!scope_is_puppets_own(segments))
            continue;
        error_at(&err, segments->pos, "%%{%s} is always empty in Reeve; use a tag, or a fact from the inventory",
                 key_join(arena, segments));
        tolerate(sink, &err);
    }
}

static void try_secrets(const struct site *site, const struct level *level, const struct value *value,
                        struct sink *sink)
{
    if (value->literal)
        return;
    FOR_EACH_ITEM(item, value)
        try_secrets(site, level, item, sink);
    if (value->type != VALUE_STRING)
        return;
    AUTO_ARENA struct arena *arena = arena_new();
    struct error err;
    const char *key_file = level->option ? level->option->string.data : NULL;
    if (eyaml_decrypt(arena, site->eyaml, level->backend, key_file, value, &value, &err) < 0)
        tolerate(sink, &err);
}

void site_check_secrets(const struct site *site, struct sink *sink)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct reach reach = site_reach(arena, site);
    for (size_t i = 0; i < reach.count; i++) {
        const struct level *level = reach.items[i].level;
        const struct value *map = reached_map(site, &reach.items[i]);
        bool key_varies = level->option && strstr(value_text(level->option), "%{");
        if (map && !key_varies && (level->backend == BACKEND_EYAML || level->backend == BACKEND_PILLAR))
            try_secrets(site, level, map, sink);
    }
}
