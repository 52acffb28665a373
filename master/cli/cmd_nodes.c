/* reeve nodes */
#include "master/cli/alike.h"
#include "master/cli/columns.h"
#include "master/cli/cut_off.h"
#include "master/cli/table.h"
#include "master/cli/terminal.h"

#include <stdio.h>

struct settings {
    struct table_settings table;
    bool failing, stale, behind, paused, offline, each;
    int64_t age;
};

#define AT(field) offsetof(struct settings, field)
static const struct option_spec options[] = {
    { "failing", OPTION_FLAG, AT(failing), NULL, "Nodes whose last run failed: which states, and since when." },
    { "stale", OPTION_FLAG, AT(stale), NULL, "Nodes that have reported no run for twice their interval." },
    { "stale-after", OPTION_DURATION, AT(age), "2h", "Nodes that have reported no run for this long." },
    { "behind", OPTION_FLAG, AT(behind), NULL, "Nodes that have yet to run the catalog that they are assigned." },
    { "paused", OPTION_FLAG, AT(paused), NULL, "Nodes that are paused." },
    { "offline", OPTION_FLAG, AT(offline), NULL, "Nodes that are not connected." },
    { "each", OPTION_FLAG, AT(each), NULL, "Give each node a line of its own." },
    TABLE_OPTIONS,
    { 0 },
};

static bool asks_more_than_failing(const struct settings *settings)
{
    return settings->stale || settings->age || settings->behind || settings->paused || settings->offline;
}

static bool is_wanted(const struct settings *settings, const struct value *node)
{
    return (!settings->failing && !asks_more_than_failing(settings)) ||
           (settings->failing && map_text(node, "failing_since")) ||
           ((settings->stale || settings->age) && map_bool(node, "stale")) ||
           (settings->behind && map_bool(node, "behind")) ||
           (settings->paused && value_is(map_get(node, "paused"), VALUE_MAP)) ||
           (settings->offline && !map_bool(node, "online"));
}

static const char *notes_on(struct arena *arena, const struct value *node)
{
    const struct value *pause = map_get(node, "paused");
    AUTO_BUF struct buf notes = { 0 };
    if (map_bool(node, "stale"))
        buf_add_text(&notes, ", stale");
    if (map_bool(node, "behind"))
        buf_printf(&notes, ", behind %s", map_text(node, "assigned"));
    if (value_is(pause, VALUE_MAP))
        buf_add_text(&notes, ", paused");
    if (map_text(pause, "by"))
        buf_printf(&notes, " by %s", map_text(pause, "by"));
    if (map_text(pause, "until"))
        buf_printf(&notes, " until %.19s", map_text(pause, "until"));
    if (map_text(pause, "reason"))
        buf_printf(&notes, ": %s", map_text(pause, "reason"));
    return notes.length ? arena_strdup(arena, notes.data + strlen(", ")) : NULL;
}

/* A line for each group of nodes that stand alike. Its last_run is the one that is longest ago. */
static struct value *overview(struct arena *arena, const struct value *nodes, bool each)
{
    static const char *const shared[] = { "online", "status", "revision", "tags", NULL };
    struct value *groups = value_map(arena), *rows = value_list(arena);
    FOR_EACH_ITEM(node, nodes) {
        struct value *likeness = alike_fields(arena, node, shared);
        map_set_text(likeness, "notes", notes_on(arena, node));
        alike_add(arena, groups, each ? node : likeness, node);
    }
    FOR_EACH_ITEM(group, groups) {
        struct value *row = alike_fields(arena, value_at(group, 0), shared);
        map_set_text(row, "node", alike_nodes(arena, group));
        map_set_int(row, "count", (int64_t)value_count(group));
        map_set_text(row, "last_run", alike_span(arena, group, "last_run").first);
        map_set_text(row, "notes", notes_on(arena, value_at(group, 0)));
        list_add(rows, row);
    }
    return rows;
}

static void add_since(struct buf *page, struct span span)
{
    terminal_printf(page, COLOUR_NONE, " since %s UTC", span.first);
    if (!streq(span.first, span.last))
        terminal_printf(page, COLOUR_NONE, " (the latest since %s)", span.last);
}

/* The failure with that index, which all in the group have. Of comments that differ, the first node's is shown. */
static void add_failure(struct arena *arena, struct buf *page, const struct value *group, size_t index)
{
    const struct value *first = value_at(map_get(value_at(group, 0), "failing"), index);
    struct value *all = value_list(arena);
    bool differ = false;
    FOR_EACH_ITEM(node, group) {
        const struct value *own = value_at(map_get(node, "failing"), index);
        differ |= !bytes_equal(map_bytes(own, "comment"), map_bytes(first, "comment"));
        list_add(all, own);
    }
    buf_add_text(page, "\n  ");
    terminal_printf(page, COLOUR_RED, "%s %s", map_text(first, "function"), map_text(first, "name"));
    if (!streq(map_text(first, "id"), map_text(first, "name")))
        terminal_printf(page, COLOUR_NONE, " (%s)", map_text(first, "id"));
    add_since(page, alike_span(arena, all, "since"));
    if (differ)
        terminal_printf(page, COLOUR_NONE, "; on %s:", map_text(value_at(group, 0), "node"));
    terminal_add_lines(page, 4, COLOUR_NONE, map_bytes(first, "comment"));
}

static void show_failures(struct arena *arena, const struct value *nodes)
{
    static const char *const naming[] = { "id", "function", "name", NULL };
    struct value *groups = value_map(arena);
    FOR_EACH_ITEM(node, nodes) {
        struct value *likeness = value_list(arena);
        list_add(likeness, map_get(node, "error"));
        FOR_EACH_ITEM(state, map_get(node, "failing"))
            list_add(likeness, alike_fields(arena, state, naming));
        alike_add(arena, groups, likeness, node);
    }
    FOR_EACH_ITEM(group, groups) {
        AUTO_BUF struct buf page = { 0 };
        const struct value *first = value_at(group, 0);
        terminal_printf(&page, COLOUR_BOLD, "%s:", alike_nodes(arena, group));
        buf_add_text(&page, " failing");
        add_since(&page, alike_span(arena, group, "failing_since"));
        terminal_add_lines(&page, 2, COLOUR_RED, map_bytes(first, "error"));
        for (size_t i = 0; i < value_count(map_get(first, "failing")); i++)
            add_failure(arena, &page, group, i);
        puts(page.data);
    }
}

/* A spreadsheet has no room for what nests. */
static void flatten(struct arena *arena, struct value *node)
{
    static const char *const of_pause[] = { "by", "reason", "until" };
    const struct value *pause = map_get(node, "paused");
    struct value *ids = value_list(arena);
    FOR_EACH_ITEM(state, map_get(node, "failing"))
        list_add(ids, map_get(state, "id"));
    map_set(node, "failing", ids);
    map_set_bool(node, "paused", value_is(pause, VALUE_MAP));
    for (size_t i = 0; i < COUNT(of_pause); i++)
        map_set_text(node, arena_printf(arena, "paused_%s", of_pause[i]), map_text(pause, of_pause[i]));
}

static int list_nodes(const struct invocation *call, struct error *err)
{
    static const char *const brief[] = {
        "node", "count", "online", "status", "last_run", "revision", "tags", "notes", NULL,
    };
    static const char *const all[] = {
        "node",          "tags",          "online",     "last_seen", "status", "last_run",
        "revision",      "via",           "version",    "assigned",  "behind", "interval_ms",
        "stale",         "failing_since", "failing",    "error",     "paused", "paused_by",
        "paused_reason", "paused_until",  "cut_off_by", NULL,
    };
    const struct settings *settings = call->settings;
    struct value *body = targeted_body(call), *nodes = value_list(call->arena);
    struct answer answer;
    map_set_int(body, "age", settings->age);
    if (remote_call(call, MSG_NODE_LIST, body, &answer, err) < 0)
        return -1;
    FOR_EACH_ITEM(node, answer.items) {
        if (is_wanted(settings, node))
            list_add(nodes, node);
        if (settings->table.csv)
            flatten(call->arena, node);
    }
    warn_of_relays(call->arena, nodes, NULL);
    if (!is_for_people(call) || value_count(nodes) == 0)
        return print_table(call, nodes, all, value_count(answer.items) ? "there are none" : NO_NODES, err);
    if (settings->failing && !asks_more_than_failing(settings) && !settings->each)
        show_failures(call->arena, nodes);
    else
        print_columns(overview(call->arena, nodes, settings->each), brief);
    return EXIT_OK;
}

const struct command command_nodes = {
    .name = "nodes",
    .operands = "[TARGET]",
    .max_operands = 1,
    .summary = "Show how the enrolled nodes stand: failing, stale, behind, paused or offline.",
    .details = "Several options show the nodes that meet any of them. Nodes that stand alike share a line.",
    .options = options,
    .settings_size = sizeof(struct settings),
    .run = list_nodes,
};
