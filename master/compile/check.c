#include "master/compile/check.h"

#include "master/compile/audit.h"
#include "master/compile/compile.h"
#include "master/data/classify.h"
#include "master/data/reach.h"

#include <fnmatch.h>

#define STAND_IN "stand-in"
#define NAME_CHARACTERS "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-_."

/* The nodes to compile, besides those that the inventory and Terraform name. */
struct cast {
    struct arena *arena;
    const struct site *site;
    const struct value *facts;
    struct node_input *inputs;
    size_t count;
    struct value *labels; /* of stand-ins, by name */
};

/* As if enrolled, so that the hierarchy reads its name and not the one in the facts. */
static struct node_input input_for(const struct cast *cast, const char *name)
{
    if (site_sample_facts(cast->site, name))
        return (struct node_input){ name };
    return (struct node_input){ name, cast->facts, .pins = value_freeze(value_map(cast->arena)) };
}

/* With facts of its own, so that nodes() shows it with an address. */
static void add_stand_in(struct cast *cast, const char *name, const char *label, const struct value *tag)
{
    const struct value *sample = site_sample_facts(cast->site, name);
    struct value *tags = value_list(cast->arena);
    if (tag)
        list_add(tags, tag);
    map_set_text(cast->labels, name, label);
    PUSH(cast->arena, cast->inputs, cast->count,
         (struct node_input){ name, sample ? sample : cast->facts, value_freeze(tags),
                              value_freeze(value_map(cast->arena)) });
}

/* A name that glob matches. */
static const char *name_like(struct arena *arena, const char *glob)
{
    AUTO_BUF struct buf name = { 0 };
    for (const char *end; *glob; glob = end + 1) {
        end = *glob == '[' && glob[1] && strchr(glob + 2, ']') ? strchr(glob + 2, ']') : glob;
        const char *part = arena_copy(arena, glob, (size_t)(end - glob) + 1), *choice = NAME_CHARACTERS;
        while (choice[1] && fnmatch(part, (const char[]){ *choice, '\0' }, 0) != 0)
            choice++;
        if (*glob == '*')
            buf_add_text(&name, STAND_IN);
        else
            buf_add_char(&name, *choice);
    }
    return arena_strdup(arena, buf_text(&name));
}

/* A glob that matches a named node is tried by that node. */
static void add_globs(struct cast *cast, struct selection named)
{
    const struct value *globs = site_node_globs(cast->arena, cast->site);
    FOR_EACH_ITEM(glob, globs) {
        size_t i = 0;
        while (i < named.count && fnmatch(value_text(glob), named.entries[i]->name, 0) != 0)
            i++;
        if (i == named.count)
            add_stand_in(cast, name_like(cast->arena, value_text(glob)), value_text(glob), NULL);
    }
}

/* The keys of site::tags, and the names of the files that tags choose. */
static const struct value *known_tags(struct arena *arena, const struct site *site)
{
    struct value *tags = value_map(arena);
    struct reach reach = site_reach(arena, site);
    for (size_t i = 0; i < reach.count; i++) {
        const struct reached *each = &reach.items[i];
        for (const char *const *prefix = site_key_prefixes; *prefix; prefix++) {
            const struct value *by_tag = map_get(reached_map(site, each), arena_printf(arena, "%stags", *prefix));
            FOR_EACH_ENTRY(tag, classes, by_tag)
                map_put(tags, tag, classes);
        }
        const char *source = value_text(each->level->mapped_source), *name = basename(each->file->path);
        if (source && streq(source, "trusted.tags") && !each->imported && strchr(name, '.'))
            map_set_bool(tags, arena_copy(arena, name, (size_t)(strrchr(name, '.') - name)), true);
    }
    return tags;
}

static void add_tags(struct cast *cast)
{
    const struct value *tags = known_tags(cast->arena, cast->site);
    FOR_EACH_ENTRY(tag, classes, tags)
        if (value_text(tag) && node_name_valid(value_text(tag)))
            add_stand_in(cast, arena_printf(cast->arena, STAND_IN "-%s", value_text(tag)),
                         arena_printf(cast->arena, "T@%s", value_text(tag)), tag);
    if (cast->count == 0)
        add_stand_in(cast, STAND_IN, "*", NULL);
}

static const struct roster *cast_nodes(struct cast *cast)
{
    FOR_EACH_ENTRY(name, facts, site_samples(cast->site))
        if (value_text(name) && !streq(value_text(name), "default"))
            PUSH(cast->arena, cast->inputs, cast->count, (struct node_input){ value_text(name) });
    const struct roster *roster = roster_build(cast->arena, cast->site, cast->inputs, cast->count);
    struct selection named = roster_all(cast->arena, roster);
    add_globs(cast, named);
    if (named.count == 0 && cast->count == 0)
        add_tags(cast);
    return value_count(cast->labels) ? roster_build(cast->arena, cast->site, cast->inputs, cast->count) : roster;
}

static void compile_one(struct compiler *compiler, struct compile_request request, const char *label,
                        struct findings *findings)
{
    AUTO_ARENA struct arena *arena = arena_new();
    findings->node = label;
    compile_all_errors(compiler, arena, &request, &findings->sink);
    findings->node = NULL;
}

static size_t compile_nodes(struct compiler *compiler, struct cast *cast, struct findings *findings)
{
    const struct roster *roster = cast_nodes(cast);
    struct selection all = roster_all(cast->arena, roster);
    for (size_t i = 0; i < all.count; i++) {
        const char *name = all.entries[i]->name;
        if (!map_get(cast->labels, name))
            compile_one(compiler, (struct compile_request){ input_for(cast, name), roster }, name, findings);
    }
    for (size_t i = 0; i < cast->count; i++) {
        const char *label = map_text(cast->labels, cast->inputs[i].name);
        if (label)
            compile_one(compiler, (struct compile_request){ cast->inputs[i], roster }, label, findings);
    }
    return all.count;
}

/* A formula may hold files that the site never uses, so its faults count only if a node meets them. */
static void check_classes(struct files *files, struct findings *findings)
{
    struct error err;
    FOR_EACH_ITEM(root, site_class_roots(files_site(files))) {
        findings->warning = root_index > 0;
        files_check(files, value_text(root), &findings->sink, &err);
    }
    findings->warning = false;
}

size_t check_site(const struct site *site, const struct value *facts, struct findings *findings)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct compiler *compiler = compiler_new(arena, site);
    struct cast cast = { arena, site, facts, .labels = value_map(arena) };
    bool nodes_known = findings->count == 0;
    findings->files = compiler_files(compiler);
    site_check_all(site, &findings->sink);
    site_check_secrets(site, &findings->sink);
    findings->warning = true;
    site_check_variables(site, &findings->sink);
    check_classes(compiler_files(compiler), findings);
    audit_site(compiler_files(compiler), findings);
    size_t count = nodes_known ? compile_nodes(compiler, &cast, findings) : 0;
    findings->files = NULL;
    return count;
}
