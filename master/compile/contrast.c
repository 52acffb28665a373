#include "master/compile/contrast.h"

#include "common/json.h"
#include "master/compile/reads_parts.h"
#include "master/data/settle.h"

/* Each is a copy of the levels above it, so a large map that differs all over is not taken apart to the end. */
enum { MAX_CONTRASTS = 64 };

struct walk {
    struct arena *arena;
    const struct query *query;
    contrast_visitor *visit;
    void *context;
    size_t count;
};

/* The way down from the answer. */
struct step {
    const struct step *above;
    const struct value *key; /* in the step above */
    const struct value *old, *new;
};

/* A frozen copy of container that has item, or with NULL nothing, under key. */
static const struct value *replaced(struct arena *arena, const struct value *container, const struct value *key,
                                    const struct value *item)
{
    struct value *copy = shallow_copy(arena, container);
    copy->tuple = container->tuple;
    copy->ordered = container->ordered;
    if (container->type == VALUE_LIST)
        list_replace(copy, (size_t)key->integer, item);
    else if (item)
        map_put(copy, key, item);
    else
        map_remove(copy, key);
    return value_freeze(copy);
}

static void add_key(const struct value *key, struct buf *out)
{
    if (value_has_secret(key))
        buf_add_text(out, WITHHELD);
    else if (value_text(key))
        buf_add_text(out, value_text(key));
    else
        json_write(key, false, out);
}

static void add_label(const struct query *query, const struct step *step, struct buf *out)
{
    if (step->above) {
        add_label(query, step->above, out);
        buf_add_char(out, '.');
        bool is_peer = query->kind == QUERY_NODES && !step->above->above;
        add_key(is_peer ? map_get(step->new, "name") : step->key, out);
    } else if (query->kind == QUERY_LOOKUP || query->kind == QUERY_PILLAR) {
        add_key(query->key, out);
    } else {
        query_format(query, out);
    }
}

static void report(struct walk *walk, const struct step *step)
{
    if (++walk->count > MAX_CONTRASTS)
        return;
    AUTO_BUF struct buf label = { 0 };
    add_label(walk->query, step, &label);
    const struct value *undone = step->old;
    for (const struct step *each = step; each->above; each = each->above)
        undone = replaced(walk->arena, each->above->new, each->key, undone);
    walk->visit(walk->context, &(struct contrast){ *walk->query, arena_strdup(walk->arena, buf_text(&label)), step->old,
                                                   step->new, undone });
}

/* Whether the items of two lists stand for the same things, place by place. */
static bool are_parallel(const struct walk *walk, const struct step *step)
{
    if (value_count(step->old) != value_count(step->new))
        return false;
    bool of_peers = walk->query->kind == QUERY_NODES && !step->above;
    for (size_t i = 0; of_peers && i < value_count(step->new); i++)
        if (!value_equal(map_get(value_at(step->old, i), "name"), map_get(value_at(step->new, i), "name")))
            return false;
    return true;
}

/* For maps whose keys were walked. */
static void contrast_keys(struct walk *walk, const struct step *step)
{
    bool moved = false, same_keys = true;
    FOR_EACH_ENTRY(key, item, step->new) {
        moved |= item_index >= value_count(step->old) || !value_equal(key, value_key_at(step->old, item_index));
        if (!map_find(step->old, key)) {
            same_keys = false;
            report(walk, &(struct step){ step, key, NULL, item });
        }
    }
    FOR_EACH_ENTRY(key, item, step->old) {
        if (!map_find(step->new, key)) {
            same_keys = false;
            report(walk, &(struct step){ step, key, item, NULL });
        }
    }
    if (moved && same_keys)
        report(walk, step);
}

static void descend(struct walk *walk, const struct read *read, const struct step *step)
{
    const struct value *old = step->old, *new = step->new;
    if (!value_is_container(old) || !value_is(new, old->type)) {
        if (old && new ? !value_equal(old, new) : old != new)
            report(walk, step);
        return;
    }
    if (digest_equal(digest_value(old), digest_value(new)))
        return;
    if (old->type == VALUE_LIST && !are_parallel(walk, step)) {
        report(walk, step);
        return;
    }
    bool listed = old->type == VALUE_MAP && read->listing;
    if (listed)
        contrast_keys(walk, step);
    for (const struct read *child = read->children; child && child < read->children + read->child_count; child++) {
        struct step below = { step, child->key, child_of(old, child), child_of(new, child) };
        if (!listed || (below.old && below.new))
            descend(walk, child, &below);
    }
}

void reads_contrast(struct arena *arena, const struct reads *reads, struct subject *old, struct subject *new,
                    contrast_visitor *visit, void *context)
{
    for (size_t i = 0; i < reads->count; i++) {
        const struct root *root = &reads->roots[i];
        struct step top = { 0 };
        struct error ignored; /* only the side that never asked can fail */
        if (root->query.kind != QUERY_PARAMS && subject_answer(old, &root->query, &top.old, &ignored) == 0 &&
            subject_answer(new, &root->query, &top.new, &ignored) == 0)
            descend(&(struct walk){ arena, &root->query, visit, context }, &root->read, &top);
    }
}
