#include "master/web/health.h"

#include "common/hostrange.h"

#include <ctype.h>

enum health { FAILING, PAUSED, STALE, OFFLINE, NEVER_RAN, CHANGED, OK, HEALTHS };
static const char *const names[HEALTHS] = { "failing", "paused", "stale", "offline", "new", "changed", "ok" };

const char *health_of(const struct value *node)
{
    const char *status = map_text(node, "status");
    const bool holds[HEALTHS] = {
        [FAILING] = map_text(node, "failing_since") != NULL,
        [PAUSED] = value_is(map_get(node, "paused"), VALUE_MAP),
        [STALE] = map_bool(node, "stale"),
        [OFFLINE] = !map_bool(node, "online"),
        [NEVER_RAN] = !status,
        [CHANGED] = status && streq(status, "changed"),
        [OK] = status && streq(status, "ok"),
    };
    for (enum health health = 0; health < HEALTHS; health++)
        if (holds[health])
            return names[health];
    return names[FAILING]; /* by its status, which was noted just before the database had its recovery */
}

struct value *health_counts(struct arena *arena, const struct value *nodes)
{
    struct value *counts = value_map(arena);
    for (enum health health = 0; health < HEALTHS; health++)
        map_set_int(counts, names[health], 0);
    FOR_EACH_ITEM(node, nodes)
        map_get(counts, health_of(node))->integer++;
    return counts;
}

/* Messages that differ only in the node's own name have one cause. */
static void add_without_name(struct buf *out, const char *text, const char *name)
{
    const size_t length = strlen(name);
    for (const char *at = text; *at;) {
        const bool is_name = starts_with(at, name) && !isalnum((unsigned char)at[length]) &&
                             (at == text || !isalnum((unsigned char)at[-1]));
        buf_add(out, is_name ? "\1" : at, 1);
        at += is_name ? length : 1;
    }
    buf_add_char(out, '\0');
}

/* failure is a state that is failing on the node, or has only a comment and a time. */
static void note_failure(struct arena *arena, struct value *causes, const struct value *node,
                         const struct value *failure)
{
    static const char *const fields[] = { "id", "function", "comment" };
    AUTO_BUF struct buf likeness = { 0 };
    for (size_t i = 0; i < COUNT(fields); i++)
        add_without_name(&likeness, map_text(failure, fields[i]) ? map_text(failure, fields[i]) : "",
                         map_text(node, "node"));
    const struct value *key = value_binary(arena, buf_bytes(&likeness));
    struct value *cause = map_find(causes, key);
    if (!cause) {
        map_put(causes, key, cause = value_map(arena));
        for (size_t i = 0; i < COUNT(fields); i++)
            map_set_text(cause, fields[i], map_text(failure, fields[i]));
        map_set(cause, "example", map_get(node, "node"));
        map_set(cause, "nodes", value_map(arena));
    }
    if (!map_text(cause, "since") || strcmp(map_text(failure, "since"), map_text(cause, "since")) < 0)
        map_set(cause, "since", map_get(failure, "since"));
    map_put(map_get(cause, "nodes"), map_get(node, "node"), map_get(node, "node"));
}

/* A report's counts may say that it failed though it lists no such state. That node too must have a cause. */
static void note_node(struct arena *arena, struct value *causes, const struct value *node)
{
    if (!map_text(node, "error") && value_count(map_get(node, "failing")) > 0) {
        FOR_EACH_ITEM(state, map_get(node, "failing"))
            note_failure(arena, causes, node, state);
        return;
    }
    struct value *failure = value_map(arena);
    map_set(failure, "comment", map_get(node, "error"));
    map_set(failure, "since", map_get(node, "failing_since"));
    note_failure(arena, causes, node, failure);
}

static int by_count_then_age(const void *a, const void *b)
{
    const struct value *first = *(struct value *const *)a, *second = *(struct value *const *)b;
    const int64_t more = map_int(second, "count", 0) - map_int(first, "count", 0);
    return more ? (more > 0) - (more < 0) : strcmp(map_text(first, "since"), map_text(second, "since"));
}

struct value *failures_by_cause(struct arena *arena, const struct value *nodes)
{
    struct value *causes = value_map(arena), *sorted = value_list(arena);
    FOR_EACH_ITEM(node, nodes)
        if (map_text(node, "failing_since"))
            note_node(arena, causes, node);
    struct value **all = NEW_ARRAY(arena, struct value *, value_count(causes));
    for (size_t i = 0; i < value_count(causes); i++) {
        AUTO_BUF struct buf ranges = { 0 };
        const struct value *failing = map_get(all[i] = value_at(causes, i), "nodes");
        hostrange_fold(failing, &ranges);
        map_set_int(all[i], "count", (int64_t)value_count(failing));
        map_set_text(all[i], "nodes", buf_text(&ranges));
    }
    qsort(all, value_count(causes), sizeof(*all), by_count_then_age);
    for (size_t i = 0; i < value_count(causes); i++)
        list_add(sorted, all[i]);
    return sorted;
}
