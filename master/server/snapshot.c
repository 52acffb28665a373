#include "master/server/snapshot.h"

#include "master/data/scan.h"

#include <ctype.h>

enum { SCAN_ATTEMPTS = 3, TRIAL_NODES = 32 };

static bool has_syntax_error(const struct revision *revision, const struct roster *roster,
                             const struct node_input *node, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct catalog catalog;
    return compile_node(revision->compiler, arena, &(struct compile_request){ *node, roster }, &catalog, err) < 0 &&
           err->kind == ERROR_SYNTAX;
}

/* The facts with nothing in their text that YAML gives a meaning to. */
static struct value *tamed(struct arena *arena, const struct value *fact)
{
    if (fact->type == VALUE_STRING) {
        char *text = arena_strdup(arena, value_text(fact));
        for (char *c = text; *c; c++)
            if (!isalnum((unsigned char)*c) && (c == text || !strchr("._-/", *c)))
                *c = '_';
        return value_string(arena, text);
    }
    if (!value_is_container(fact))
        return (struct value *)fact;
    struct value *copy = fact->type == VALUE_MAP ? value_map(arena) : value_list(arena);
    for (size_t i = 0; i < value_count(fact); i++) {
        if (fact->type == VALUE_MAP)
            map_put(copy, tamed(arena, value_key_at(fact, i)), tamed(arena, value_at(fact, i)));
        else
            list_add(copy, tamed(arena, value_at(fact, i)));
    }
    return copy;
}

/* No node may hold up a revision for all the others: the fault must be new, and must not lie in the node's own text. */
static bool edit_is_at_fault(const struct edition *old, const struct revision *revision, const struct roster *roster,
                             const struct node_input *node, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct error other;
    if (!has_syntax_error(revision, roster, node, err) || has_syntax_error(old->revision, old->roster, node, &other))
        return false;
    struct node_input stand_in = *node;
    stand_in.facts = value_freeze(tamed(arena, node_reported_facts(arena, node)));
    return has_syntax_error(revision, roster, &stand_in, &other);
}

/* Whether a class is sound YAML shows only once it is rendered, so compile one node for each list of classes. */
static int try_out(const struct edition *old, const struct edition *edition, const struct census *census,
                   struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct value *tried = value_map(arena);
    for (size_t i = 0; i < census->count && value_count(tried) < TRIAL_NODES; i++) {
        const struct node_input *node = &census->nodes[i];
        struct digest classes = digest_value(roster_find(edition->roster, node->name)->classes);
        const struct value *key = value_binary(arena, BYTES(classes));
        if (!node->facts || map_find(tried, key))
            continue;
        map_put(tried, key, key);
        if (edit_is_at_fault(old, edition->revision, edition->roster, node, err))
            return error_note(err, "while compiling for %s", node->name);
    }
    return 0;
}

struct digest snapshot_stamp(const char *site_dir)
{
    const struct {
        struct digest files;
        struct commit commit;
    } both = { scan_stamp(site_dir), git_head(site_dir) };
    return digest_bytes(BYTES(both));
}

/* A scan that races with an edit may hold half of it. */
static int scan_steadily(const char *dir, struct snapshot *snapshot, struct arena **arena, struct revision **out,
                         struct error *err)
{
    for (int attempt = 1;; attempt++) {
        snapshot->stamp = snapshot_stamp(dir);
        snapshot->commit = git_head(dir);
        int result = revision_scan(*arena, dir, out, err);
        if (digest_equal(snapshot->stamp, snapshot_stamp(dir)))
            return result;
        if (attempt == SCAN_ATTEMPTS)
            return error_set(err, "the site's files keep changing");
        arena_free(arena);
        *arena = arena_new();
    }
}

int snapshot_name(const struct master *master, struct snapshot *snapshot, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct revision *revision;
    if (scan_steadily(master->site.dir, snapshot, &arena, &revision, err) < 0)
        return -1;
    snapshot->id = revision->id;
    return 0;
}

int snapshot_take(struct arena *holder, const struct master *master, const struct edition *base,
                  const struct census *census, struct snapshot *snapshot, struct error *err)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct revision *revision;
    if (scan_steadily(master->site.dir, snapshot, &arena, &revision, err) < 0)
        return -1;
    snapshot->id = revision->id;
    if (base && streq(revision->id.text, base->revision->id.text))
        return revision_mark_current(revision->id, master->state_dir, err);
    /* That is how a file system looks that is not mounted. */
    if (base && tree_below(&revision->tree, TREE_LIBRARY).count == revision->tree.count)
        return error_set(err, "%s holds no data and no classes", master->site.dir);
    if (revision_open(arena, revision, &master->site, err) < 0 || site_check(revision->site, err) < 0 ||
        compiler_check(revision->compiler, err) < 0)
        return -1;
    const struct edition *edition = edition_build(holder, arena, revision, census);
    if (base && try_out(base, edition, census, err) < 0)
        return -1;
    if (revision_make_current(revision, master->state_dir, err) < 0)
        return error_wrap(err, "storing the revision");
    snapshot->edition = edition;
    return 0;
}
