#include "master/compile/audit.h"

#include "common/suggest.h"
#include "master/compile/manual.h"
#include "master/compile/types.h"
#include "master/data/block.h"
#include "master/data/classify.h"
#include "master/data/reach.h"

#define KEY_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-:"

/* A key of no known class must be this near to count as misspelt: users::ldap is not users::local. */
enum { MAX_FOREIGN_EDITS = 2 };

/* The maps are by name, with "::". */
struct audit {
    struct arena *arena;
    struct files *files;
    struct findings *findings;
    struct value *declared;  /* parameters and site:: keys: whether each is Sensitive */
    struct value *classes;   /* whether each one's parameters are known */
    struct value *mentioned; /* the words in templates and in %{...}, which may be keys that are looked up */
    struct value *hints;     /* for the unknown keys so far */
};

/* A formula's and the library's are left to the nodes that use them. */
static void check_type(const struct audit *audit, const struct tree_file *file, const struct template_param *param)
{
    const struct type *type;
    struct error err;
    if (param->type && !param_is_unsupported(param) && starts_with(file->path, "classes/") &&
        type_parse(audit->arena, param->type, &type, &err) < 0) {
        error_place(&err, param->pos);
        tolerate(&audit->findings->sink, &err);
    }
}

static void read_declarations(struct audit *audit)
{
    for (const char *const *prefix = site_key_prefixes; *prefix; prefix++)
        for (const char *const *name = site_key_names; *name; name++)
            map_set_bool(audit->declared, arena_printf(audit->arena, "%s%s", *prefix, *name), false);
    FOR_EACH_ITEM(name, files_classes(audit->files)) {
        struct class_file class;
        struct manual manual;
        struct error reported_elsewhere;
        if (!files_find_class(audit->files, audit->arena, value_text(name), &class))
            continue;
        bool parsed = manual_read(audit->arena, audit->files, &class, &manual, &reported_elsewhere) == 0;
        map_set_bool(audit->classes, manual.name, parsed);
        for (size_t i = 0; i < manual.param_count; i++) {
            const struct template_param *param = &manual.params[i];
            check_type(audit, class.file, param);
            map_set_bool(audit->declared, arena_printf(audit->arena, "%s::%s", manual.name, param->name),
                         param_is_sensitive(param));
        }
    }
}

/* A key is looked up by a quoted word. */
static void note_mentions(struct audit *audit, const char *text)
{
    for (const char *quote = text; (quote = strpbrk(quote, "'\"")); quote++) {
        struct bytes word = { quote + 1, strspn(quote + 1, KEY_CHARACTERS) };
        if (memchr(word.data, ':', word.length))
            map_set_bool(audit->mentioned, arena_copy(audit->arena, word.data, word.length), true);
    }
}

static void read_mentions(struct audit *audit, struct reach reach)
{
    const struct site *site = files_site(audit->files);
    FOR_EACH_ITEM(path, files_paths(audit->files))
        note_mentions(audit, site_class_file(site, value_text(path))->content.data);
    for (size_t i = 0; i < reach.count; i++)
        for (const char *at = reach.items[i].file->content.data; (at = strstr(at, "%{")); at++)
            note_mentions(audit, arena_copy(audit->arena, at, strcspn(at + 1, "}%\n") + 1));
}

/* As in lookup('app::port'), lookup('app::' ~ name) or pillar.get('app::users:root'). */
static bool is_mentioned(const struct audit *audit, const char *key)
{
    FOR_EACH_ENTRY(word, yes, audit->mentioned) {
        const char *text = value_text(word), *rest = starts_with(text, key) ? text + strlen(key) : NULL;
        if ((rest && (!*rest || (*rest == ':' && rest[1] != ':'))) || (ends_with(text, "::") && starts_with(key, text)))
            return true;
    }
    return false;
}

static const char *nearest(struct audit *audit, const char *key, size_t max_edits)
{
    struct suggestion near = { .word = key };
    FOR_EACH_ENTRY(name, sensitive, audit->declared)
        suggest_offer(&near, value_text(name));
    return near.distance <= max_edits ? arena_strdup(audit->arena, suggest_hint(&near)) : "";
}

static bool is_site_key(const char *key)
{
    for (const char *const *prefix = site_key_prefixes; *prefix; prefix++)
        if (starts_with(key, *prefix) && !strchr(key + strlen(*prefix), ':'))
            return true;
    return false;
}

/* What is wrong with a key that nothing declares, or "". */
static const char *doubt_about(struct audit *audit, const char *key)
{
    struct param_key parts;
    const struct value *parsed =
        param_key_split(audit->arena, key, &parts) ? map_get(audit->classes, parts.class_name) : NULL;
    if ((parsed && !parsed->boolean) || !strpbrk(key, ":.") || is_mentioned(audit, key))
        return "";
    const char *hint = nearest(audit, key, parsed || is_site_key(key) ? SIZE_MAX : MAX_FOREIGN_EDITS);
    if (parsed)
        return arena_printf(audit->arena, "class %s has no parameter '%s'%s", parts.class_name, parts.param, hint);
    return *hint || is_site_key(key) ? arena_printf(audit->arena, "nothing reads the key '%s'%s", key, hint) : "";
}

static void check_keys(struct audit *audit, const struct value *map)
{
    FOR_EACH_ENTRY(key, item, map) {
        const char *name = value_text(key);
        if (!name || map_get(audit->declared, name))
            continue;
        if (!map_get(audit->hints, name))
            map_set_text(audit->hints, name, doubt_about(audit, name));
        const char *doubt = map_text(audit->hints, name);
        if (doubt && *doubt)
            findings_warn(audit->findings, key->pos, "%s", doubt);
    }
}

static void note_sensitive_keys(struct audit *audit, const struct value *map, struct value *keys)
{
    FOR_EACH_ENTRY(key, sensitive, audit->declared)
        if (sensitive->boolean && map_find(map, key))
            map_put(keys, key, sensitive);
    FOR_EACH_ENTRY(key, options, map_get(map, "lookup_options")) {
        const char *conversion = map_text(options, "convert_to");
        if (conversion && starts_with(conversion, "Sensitive"))
            map_put(keys, key, options);
    }
}

static bool holds_block(const struct value *value)
{
    struct block block;
    FOR_EACH_ITEM(item, value)
        if (holds_block(item))
            return true;
    return value_text(value) && block_find(value_text(value), BACKEND_EYAML, &block);
}

/* Where a file's first secret is; no file if it has none. */
static struct pos first_secret(const struct tree_file *file, const struct value *map, const struct value *sensitive)
{
    FOR_EACH_ENTRY(key, item, map)
        if (map_find(sensitive, key) || holds_block(item))
            return key->pos;
    return (struct pos){ !map && block_starts_in(file->content.data) ? file->path : NULL };
}

static void check_exposure(struct audit *audit, struct reach reach, const struct value *sensitive)
{
    struct value *shared = value_map(audit->arena);
    for (size_t i = 0; i < reach.count; i++)
        if (reach.items[i].fixed)
            map_set_bool(shared, reach.items[i].file->path, true);
    for (size_t i = 0; i < reach.count; i++) {
        const struct reached *each = &reach.items[i];
        if (!each->fact || map_get(shared, each->file->path))
            continue;
        struct pos pos = first_secret(each->file, reached_map(files_site(audit->files), each), sensitive);
        if (pos.file)
            findings_warn(audit->findings, pos,
                          "a node gets this file's secrets by what it reports for %%{%s}, in the level '%s'; grant "
                          "them by name or by tag",
                          each->fact, each->level->name);
    }
}

void audit_site(struct files *files, struct findings *findings)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct audit audit = { arena,
                           files,
                           findings,
                           .declared = value_map(arena),
                           .classes = value_map(arena),
                           .mentioned = value_map(arena),
                           .hints = value_map(arena) };
    struct reach reach = site_reach(arena, files_site(files));
    struct value *sensitive = value_map(arena);
    read_declarations(&audit);
    read_mentions(&audit, reach);
    for (size_t i = 0; i < reach.count; i++) {
        const struct value *map = reached_map(files_site(files), &reach.items[i]);
        check_keys(&audit, map);
        note_sensitive_keys(&audit, map, sensitive);
    }
    check_exposure(&audit, reach, sensitive);
}
