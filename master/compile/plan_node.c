/* plan_node.c - one node of a plan: whether it exists and compiles on each side, and if so what differs. */
#include "common/clock.h"
#include "common/lists.h"
#include "master/compile/plan_parts.h"
#include "master/data/settle.h"

int open_side(const struct comparison *comparison, enum side side, struct compiler *compiler, struct compilation *work,
              struct error *err)
{
    if (compilation_open(compiler, comparison->arena, &comparison->node->requests[side], work, err) < 0)
        return -1;
    struct classification *classification = &work->subject.classification;
    if (classification->chaos_seed) {
        struct value *classes = shallow_copy(comparison->arena, classification->classes);
        list_sort_texts(classes);
        classification->classes = value_freeze(classes);
    }
    return 0;
}

static const char *error_text(struct arena *arena, const struct error *err)
{
    AUTO_BUF struct buf text = { 0 };
    error_format(err, &text);
    return arena_strdup(arena, buf_text(&text));
}

const char *plan_refusal(struct arena *arena, struct compiler *compiler)
{
    struct error err;
    bool refused = site_check(files_site(compiler_files(compiler)), &err) < 0 || compiler_check(compiler, &err) < 0;
    return refused ? error_text(arena, &err) : NULL;
}

/* Returns the error, or NULL. */
static const char *compile_side(struct comparison *comparison, enum side side)
{
    struct compiler *compiler = comparison->node->compilers[side];
    struct compilation *work = &comparison->sides[side];
    struct error err;
    if (open_side(comparison, side, compiler, work, &err) == 0 && compilation_link(work, &err) == 0 &&
        compilation_finish(work, comparison->arena, &err) == 0)
        return NULL;
    files_quote_line(compiler_files(compiler), &err);
    return error_text(comparison->arena, &err);
}

static struct value *with_example(struct comparison *comparison, const void *record)
{
    map_set_text((struct value *)record, "example", comparison->node->name);
    return (struct value *)record;
}

/* Errors that differ only in the node's name are one. */
static void note_error(struct comparison *comparison, const char *kind, const char *error)
{
    struct hasher hasher;
    hasher_start(&hasher);
    hasher_add_field(&hasher, bytes_of(kind));
    const char *rest = error, *name = arena_printf(comparison->arena, " %s", comparison->node->name);
    for (const char *found; (found = strstr(rest, name)); rest = found + strlen(name))
        hasher_add_field(&hasher, (struct bytes){ rest, (size_t)(found - rest) });
    hasher_add(&hasher, bytes_of(rest));
    struct value *record = plan_record(comparison->arena, kind);
    map_set_text(record, "error", error);
    plan_note(comparison, hasher_finish(&hasher), with_example, record);
}

static struct value *interval_of(struct arena *arena, const struct catalog *catalog)
{
    if (catalog->interval == 0 || catalog->interval == NEVER)
        return value_string(arena, catalog->interval ? "off" : NULL);
    return value_string(arena, duration_format(catalog->interval).text);
}

static void note_setting(struct comparison *comparison, const char *key, const struct value *old,
                         const struct value *new)
{
    if (value_equal(old, new))
        return;
    struct value *record = plan_record(comparison->arena, "setting");
    map_set_text(record, "key", key);
    map_set(record, "old", old);
    map_set(record, "new", new);
    plan_note_record(comparison, record);
}

static void compare_catalogs(struct comparison *comparison)
{
    struct arena *arena = comparison->arena;
    const struct catalog *old = &comparison->sides[OLD].catalog, *new = &comparison->sides[NEW].catalog;
    note_setting(comparison, "site::interval", interval_of(arena, old), interval_of(arena, new));
    note_setting(comparison, "site::enable_chaos", value_bool(arena, old->chaos_seed),
                 value_bool(arena, new->chaos_seed));
    match_states(comparison);
    for (size_t i = 0; i < comparison->delta_count; i++)
        note_delta(comparison, &comparison->deltas[i]);
    if (!old->chaos_seed && !new->chaos_seed)
        note_order(comparison);
    note_triggers(comparison);
}

void compare_node(struct comparison *comparison)
{
    struct compiler *const *compilers = comparison->node->compilers;
    if (!compilers[OLD] || !compilers[NEW])
        plan_note_record(comparison, plan_record(comparison->arena, compilers[NEW] ? "node_added" : "node_removed"));
    if (!compilers[NEW])
        return;
    const char *was = compilers[OLD] ? compile_side(comparison, OLD) : NULL, *now = compile_side(comparison, NEW);
    if (now)
        note_error(comparison, was ? "still_broken" : "broken", now);
    else if (was)
        note_error(comparison, "fixed", was);
    else if (compilers[OLD])
        compare_catalogs(comparison);
}
