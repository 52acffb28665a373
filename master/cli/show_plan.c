#include "master/cli/show_plan.h"

#include "common/table.h"
#include "master/cli/show_change.h"
#include "master/cli/terminal.h"
#include "pki/digest.h"

#include <stdio.h>

/* More variants of one state's change than this are shown as one. */
enum { MAX_VARIANTS = 3, MAX_ALIKE = 4, MAX_RANGE_BYTES = 300 };

/* One thing to read: a change, or the first of many variants. */
struct item {
    size_t number, variants;
    struct digest causes; /* of the first variant */
    bool causes_vary;
    struct value *triggers; /* of all the variants: a map whose keys are ids */
    uint32_t *groups;       /* that have it, in rising order */
    size_t group_count;
};

/* The items that the same nodes have. */
struct section {
    struct item **items;
    size_t count, place;
    struct value *nodes;
    bool failing;
};

struct layout {
    struct arena *arena;
    const struct plan_answer *answer;
    bool full;
    struct item **item_of; /* by the number of a change */
    struct section **sections;
    size_t section_count;
};

static bool is_kind(const struct value *change, const char *kind)
{
    return streq(map_text(change, "change"), kind);
}

/* The digest of some of a change's fields. */
#define DIGEST_OF(change, ...) digest_fields(change, (const char *const[]){ __VA_ARGS__, NULL })
static struct hasher *add_fields(struct hasher *hasher, const struct value *change, const char *const *names)
{
    for (; *names; names++) {
        struct digest digest = digest_value(map_get(change, *names));
        hasher_add(hasher, BYTES(digest));
    }
    return hasher;
}

static struct digest digest_fields(const struct value *change, const char *const *names)
{
    struct hasher hasher;
    hasher_start(&hasher);
    return hasher_finish(add_fields(&hasher, change, names));
}

static struct bytes keep_digest(struct arena *arena, struct digest digest)
{
    return (struct bytes){ arena_copy(arena, &digest, sizeof digest), sizeof digest };
}

static bool has_divided_causes(const struct value *change)
{
    FOR_EACH_ITEM(cause, map_get(change, "causes"))
        if (map_get(cause, "nodes"))
            return true;
    return false;
}

/* Changes come with the largest group's first, so that is the variant which stands for the others. */
static void make_items(struct layout *layout)
{
    size_t count = value_count(layout->answer->changes);
    AUTO_TABLE struct table topics = { 0 };
    layout->item_of = NEW_ARRAY(layout->arena, struct item *, count);
    for (size_t i = 0; i < count; i++) {
        AUTO_ARENA struct arena *scratch = arena_new();
        const struct value *change = plan_answer_change(scratch, layout->answer, i);
        struct digest topic =
            DIGEST_OF(change, "change", "id", "function", "name", "action", "guarded", "key", "error");
        struct digest causes = DIGEST_OF(change, "causes");
        struct item *item = table_get(&topics, BYTES(topic));
        if (!item) {
            item = NEW(layout->arena, struct item);
            *item = (struct item){ i, .causes = causes,
                                   .triggers = is_kind(change, "triggered") ? value_map(layout->arena) : NULL };
            table_put(&topics, keep_digest(layout->arena, topic), item);
        }
        item->variants++;
        item->causes_vary |= !digest_equal(item->causes, causes) || has_divided_causes(change);
        FOR_EACH_ITEM(id, item->triggers ? map_get(change, "by") : NULL)
            if (!map_find(item->triggers, id))
                map_set_text(item->triggers, value_text(id), value_text(id));
        layout->item_of[i] = item;
    }
    for (size_t i = 0; i < count; i++) {
        const struct item *item = layout->item_of[i];
        if (layout->full || (!item->triggers && item->variants <= MAX_VARIANTS))
            *(layout->item_of[i] = NEW(layout->arena, struct item)) = (struct item){ i, 1 };
    }
}

static struct section *section_new(struct layout *layout, const struct item *item)
{
    struct section *section = NEW(layout->arena, struct section);
    *section = (struct section){ .place = layout->section_count, .nodes = value_list(layout->arena) };
    for (size_t i = 0; i < item->group_count; i++)
        FOR_EACH_ITEM(name, map_get(value_at(layout->answer->groups, item->groups[i]), "nodes"))
            list_add(section->nodes, name);
    section->failing =
        ends_with(map_text(plan_answer_change(layout->arena, layout->answer, item->number), "change"), "broken");
    PUSH(layout->arena, layout->sections, layout->section_count, section);
    return section;
}

/* Errors go last, where they are still on the screen. */
static int by_weight(const void *a, const void *b)
{
    const struct section *one = *(struct section *const *)a, *other = *(struct section *const *)b;
    if (one->failing != other->failing)
        return one->failing ? 1 : -1;
    if (value_count(one->nodes) != value_count(other->nodes))
        return value_count(one->nodes) > value_count(other->nodes) ? -1 : 1;
    return one->place < other->place ? -1 : 1;
}

static void make_sections(struct layout *layout)
{
    FOR_EACH_ITEM(group, layout->answer->groups) {
        FOR_EACH_ITEM(number, map_get(group, "changes")) {
            struct item *item = layout->item_of[number->integer];
            if (item->group_count == 0 || item->groups[item->group_count - 1] != group_index)
                PUSH(layout->arena, item->groups, item->group_count, (uint32_t)group_index);
        }
    }
    AUTO_TABLE struct table by_groups = { 0 };
    for (size_t i = 0; i < value_count(layout->answer->changes); i++) {
        struct item *item = layout->item_of[i];
        if (item->number != i || item->group_count == 0)
            continue;
        struct bytes key = { (const char *)item->groups, item->group_count * sizeof(*item->groups) };
        struct section *section = table_get(&by_groups, key);
        if (!section)
            table_put(&by_groups, key, section = section_new(layout, item));
        PUSH(layout->arena, section->items, section->count, item);
    }
    if (layout->sections)
        qsort((void *)layout->sections, layout->section_count, sizeof(struct section *), by_weight);
}

/* Equal for states that change alike, such as the files that one template makes. */
static struct digest likeness(const struct value *change)
{
    struct hasher hasher;
    hasher_start(&hasher);
    add_fields(&hasher, change,
               (const char *const[]){ "change", "function", "args", "content", "tree", "variants", NULL });
    if (!map_get(change, "args"))
        add_fields(&hasher, change,
                   (const char *const[]){ "id", "name", "action", "by", "key", "new", "error", "states", NULL });
    FOR_EACH_ITEM(file, map_get(change, "files")) {
        const char *diff = map_text(file, "diff");
        add_fields(&hasher, file, (const char *const[]){ "change", "name", "executable", NULL });
        if (!diff)
            add_fields(&hasher, change, (const char *const[]){ "name", NULL });
        for (const char *line = diff, *end; line && *line; line = end + (*end == '\n')) {
            end = strchrnul(line, '\n');
            if (*line != ' ' && *line != '@')
                hasher_add_field(&hasher, (struct bytes){ line, (size_t)(end - line) });
        }
    }
    return hasher_finish(&hasher);
}

/* The item of map under key, which is made if there is none. */
static struct value *bucket(struct arena *arena, struct value *map, struct digest digest,
                            struct value *(*make)(struct arena *arena))
{
    const struct value *key = value_binary(arena, BYTES(digest));
    if (!map_find(map, key))
        map_put(map, key, make(arena));
    return map_find(map, key);
}

/* The first one shows what they all do. */
static void add_alike(const struct value *changes, bool full, struct buf *out)
{
    const struct value *first = value_at(changes, 0);
    size_t count = value_count(changes), shown = full || count <= MAX_ALIKE ? count : MAX_ALIKE - 1;
    add_change_heading(first, out);
    bool has_body = add_change_body(first, full, out);
    for (size_t i = 1; i < shown; i++) {
        add_change_heading(value_at(changes, i), out);
        if (has_body)
            terminal_printf(out, COLOUR_DIM, "  likewise");
    }
    if (shown < count) {
        buf_add_text(out, "\n      ");
        terminal_printf(out, COLOUR_DIM, "and %zu more alike, up to %s", count - shown,
                        map_text(value_at(changes, count - 1), "name"));
    }
}

static void add_nodes(const struct value *nodes, bool full, struct buf *out)
{
    add_range(nodes, COLOUR_BOLD, full ? SIZE_MAX : MAX_RANGE_BYTES, out);
    if (value_count(nodes) > 1)
        terminal_printf(out, COLOUR_DIM, "  (%zu nodes)", value_count(nodes));
}

/* A cause, with the nodes that have it in any variant. */
static void add_to_cause(struct arena *arena, struct value *cause, const struct value *nodes, struct value *known)
{
    struct value *own = map_remove(cause, value_string(arena, "nodes"));
    struct value *entry = bucket(arena, known, digest_value(cause), value_map);
    if (value_count(entry) == 0) {
        FOR_EACH_ENTRY(key, field, cause)
            map_put(entry, key, field);
        map_set(entry, "nodes", value_list(arena));
    }
    FOR_EACH_ITEM(name, own ? own : nodes)
        list_add(map_get(entry, "nodes"), name);
}

/* The causes of all the variants that an item stands for. Those that only some of its nodes have name them. */
static struct value *causes_of_variants(struct arena *arena, const struct layout *layout, const struct item *item,
                                        size_t node_count)
{
    struct value *nodes_of = value_map(arena), *known = value_map(arena), *causes = value_list(arena);
    for (size_t i = 0; i < item->group_count; i++) {
        const struct value *group = value_at(layout->answer->groups, item->groups[i]);
        FOR_EACH_ITEM(number, map_get(group, "changes")) {
            if (layout->item_of[number->integer] != item)
                continue;
            if (!map_find(nodes_of, number))
                map_put(nodes_of, number, value_list(arena));
            FOR_EACH_ITEM(name, map_get(group, "nodes"))
                list_add(map_find(nodes_of, number), name);
        }
    }
    FOR_EACH_ENTRY(number, nodes, nodes_of) {
        AUTO_ARENA struct arena *scratch = arena_new();
        const struct value *variant = plan_answer_change(scratch, layout->answer, (size_t)number->integer);
        FOR_EACH_ITEM(cause, map_get(variant, "causes"))
            add_to_cause(arena, value_copy(arena, cause), nodes, known);
    }
    FOR_EACH_ITEM(cause, known) {
        if (value_count(map_get(cause, "nodes")) >= node_count)
            map_remove(cause, value_string(arena, "nodes"));
        list_add(causes, cause);
    }
    return causes;
}

static void print_section(const struct layout *layout, const struct section *section)
{
    AUTO_ARENA struct arena *arena = arena_new();
    /* For each rank, a map by cause, of maps by likeness, of lists of changes. */
    struct value *ranks[CHANGE_RANKS];
    for (size_t rank = 0; rank < CHANGE_RANKS; rank++)
        ranks[rank] = value_map(arena);
    for (size_t i = 0; i < section->count; i++) {
        const struct item *item = section->items[i];
        struct value *change = plan_answer_change(arena, layout->answer, item->number);
        if (item->triggers)
            map_set(change, "by", item->triggers);
        else if (item->variants > 1)
            map_set_int(change, "variants", (int64_t)item->variants);
        if (item->causes_vary)
            map_set(change, "causes", causes_of_variants(arena, layout, item, value_count(section->nodes)));
        struct value *same_cause = bucket(arena, ranks[change_rank(change)], DIGEST_OF(change, "causes"), value_map);
        list_add(bucket(arena, same_cause, layout->full ? digest_value(change) : likeness(change), value_list), change);
    }
    AUTO_BUF struct buf out = { 0 };
    add_nodes(section->nodes, layout->full, &out);
    for (size_t rank = 0; rank < CHANGE_RANKS; rank++) {
        FOR_EACH_ITEM(same_cause, ranks[rank]) {
            add_change_causes(value_at(value_at(same_cause, 0), 0), layout->full, &out);
            FOR_EACH_ITEM(alike, same_cause)
                add_alike(alike, layout->full, &out);
        }
    }
    printf("%s\n\n", out.data);
}

static void print_summary(const struct plan_answer *answer)
{
    AUTO_BUF struct buf out = { 0 };
    size_t total = answer->changing + answer->still_broken + (size_t)answer->unchanged;
    const char *plural = total == 1 ? "" : "s";
    if (answer->changing == 0 && answer->still_broken == 0)
        terminal_printf(&out, COLOUR_GREEN, "Nothing would change on %zu node%s.", total, plural);
    else
        terminal_printf(&out, COLOUR_BOLD, "%zu of %zu node%s would change.", answer->changing - answer->broken, total,
                        plural);
    if (answer->broken > 0)
        terminal_printf(&out, COLOUR_RED, " %zu would not compile.", answer->broken);
    if (answer->still_broken > 0)
        terminal_printf(&out, COLOUR_RED, " %zu cannot be planned.", answer->still_broken);
    puts(out.data);
}

void show_plan(const struct plan_answer *answer, bool full)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct layout layout = { arena, answer, full };
    make_items(&layout);
    make_sections(&layout);
    for (size_t i = 0; i < layout.section_count; i++)
        print_section(&layout, layout.sections[i]);
    print_summary(answer);
}
