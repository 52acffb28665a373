/* reeve results */
#include "common/clock.h"
#include "common/hostrange.h"
#include "common/log.h"
#include "master/cli/alike.h"
#include "master/cli/show_run.h"
#include "master/cli/table.h"

#include <stdio.h>

struct settings {
    struct table_settings table;
    bool failed, changed, drift, last, repeating, slow;
    int64_t since, timeout;
    const char *state;
};

#define AT(field) offsetof(struct settings, field)
static const struct option_spec options[] = {
    { "failed", OPTION_FLAG, AT(failed), NULL, "Only what failed or was skipped." },
    { "changed", OPTION_FLAG, AT(changed), NULL, "Only what changed." },
    { "drift", OPTION_FLAG, AT(drift), NULL, "Only what changed because the host had drifted." },
    { "state", OPTION_TEXT, AT(state), "GLOB", "Only states whose id or name matches." },
    { "since", OPTION_DURATION, AT(since), "1h", "How far to look back. Default: 24h, or with --state all the way." },
    { "last", OPTION_FLAG, AT(last), NULL, "Only each node's last run, however old." },
    { "repeating", OPTION_FLAG, AT(repeating), NULL, "List the states that changed in each of a node's last 3 runs." },
    { "slow", OPTION_FLAG, AT(slow), NULL, "List the states that took a second or more, the costliest first." },
    { "timeout", OPTION_DURATION, AT(timeout), "30s", QUERY_TIMEOUT_HELP },
    TABLE_OPTIONS,
    { 0 },
};

static bool is_quiet(const struct value *run)
{
    return value_count(map_get(run, "states")) == 0 && value_count(map_get(run, "unmanaged")) == 0 &&
           !map_text(run, "error") && !map_bool(run, "cached") && map_int(run, "lost", 0) == 0;
}

/* All that is shown of a run, but for its node and time. */
static struct value *likeness_of(struct arena *arena, const struct value *run)
{
    static const char *const of_run[] = { "revision",  "test",       "cached", "ok",   "changed",
                                          "failed",    "skipped",    "error",  "lost", "chaos_seed",
                                          "unmanaged", "from_share", NULL };
    static const char *const of_state[] = { "id", "function", "name", "status", "comment", "changes", "cause", NULL };
    struct value *likeness = value_list(arena);
    list_add(likeness, alike_fields(arena, run, of_run));
    FOR_EACH_ITEM(state, map_get(run, "states"))
        list_add(likeness, alike_fields(arena, state, of_state));
    return likeness;
}

/* Nodes are folded, but not one node's history: its second run of a kind goes with the others' second. */
static struct value *group_runs(struct arena *arena, const struct value *runs)
{
    struct value *groups = value_map(arena), *histories = value_map(arena);
    FOR_EACH_ITEM(run, runs) {
        if (is_quiet(run))
            continue;
        struct value *likeness = likeness_of(arena, run);
        list_add(likeness, map_get(run, "node"));
        size_t turn = alike_add(arena, histories, likeness, run);
        list_replace(likeness, value_count(likeness) - 1, value_int(arena, (int64_t)turn));
        alike_add(arena, groups, likeness, run);
    }
    return groups;
}

static const char *heading_of(struct arena *arena, const struct value *group)
{
    const struct value *run = value_at(group, 0);
    const char *revision = map_text(run, "revision");
    struct span span = alike_span(arena, group, "started");
    const char *when = streq(span.first, span.last) ? arena_printf(arena, "at %s", span.first)
                                                    : arena_printf(arena, "from %s to %s", span.first, span.last);
    return arena_printf(arena, "%s, %s%s %s UTC%s%s", alike_nodes(arena, group),
                        map_bool(run, "test") ? "dry run" : "run", value_count(group) > 1 ? "s" : "", when,
                        revision ? ", revision " : "", revision ? revision : "");
}

static void show_runs(struct arena *arena, const struct answer *answer)
{
    const struct value *groups = group_runs(arena, answer->items);
    size_t all = value_count(answer->items) + (size_t)map_int(answer->summary, "quiet", 0), quiet = all;
    FOR_EACH_ITEM(group, groups) {
        show_run(heading_of(arena, group), value_at(group, 0), map_bool(value_at(group, 0), "test"));
        putchar('\n');
        quiet -= value_count(group);
    }
    if (all == 0)
        log_info("no run matches");
    else
        printf("%zu run%s, %zu with nothing to change\n", all, all == 1 ? "" : "s", quiet);
}

static struct value *add_row(struct arena *arena, struct value *rows, const struct value *run, const struct value *item)
{
    static const char *const of_run[] = { "node", "run", "job", "revision", "started", "test", NULL };
    struct value *row = alike_fields(arena, run, of_run);
    FOR_EACH_ENTRY(key, field, item)
        map_put(row, key, field);
    list_add(rows, row);
    return row;
}

/* A row for each state, for each thing that is no longer managed, and for each run that ended in an error. */
static struct value *rows_of(struct arena *arena, const struct value *runs)
{
    struct value *rows = value_list(arena);
    FOR_EACH_ITEM(run, runs) {
        if (map_text(run, "error")) {
            struct value *row = add_row(arena, rows, run, NULL);
            map_set(row, "status", map_get(run, "status"));
            map_set(row, "comment", map_get(run, "error"));
        }
        FOR_EACH_ITEM(state, map_get(run, "states"))
            add_row(arena, rows, run, state);
        FOR_EACH_ITEM(thing, map_get(run, "unmanaged"))
            map_set_text(add_row(arena, rows, run, thing), "status", "unmanaged");
    }
    return rows;
}

static int print_states(const struct invocation *call, const struct value *states, struct error *err)
{
    static const char *const slow[] = { "id", "function", "runs", "mean_ms", "max_ms", "nodes", NULL };
    static const char *const repeating[] = { "id", "function", "name", "cause", "runs", "since", "nodes", NULL };
    const struct settings *settings = call->settings;
    FOR_EACH_ITEM(state, states) {
        AUTO_BUF struct buf ranges = { 0 };
        hostrange_fold(map_get(state, "nodes"), &ranges);
        if (!call->json)
            map_set_text(state, "nodes", buf_text(&ranges));
    }
    return print_table(call, states, settings->slow ? slow : repeating, "there are none", err);
}

static int check_options(const struct settings *settings, struct error *err)
{
    bool picks_runs = settings->failed || settings->changed || settings->drift || settings->last;
    if (settings->repeating && (picks_runs || settings->slow || settings->since))
        return error_set(err, "--repeating can be narrowed only by a target and --state");
    if (settings->slow && picks_runs)
        return error_set(err, "--slow can be narrowed only by a target, --state and --since");
    return 0;
}

static int results(const struct invocation *call, struct error *err)
{
    static const char *const columns[] = { "node",  "run",     "job",      "revision",    "started",
                                           "test",  "id",      "function", "name",        "status",
                                           "cause", "comment", "changes",  "duration_ms", NULL };
    const struct settings *settings = call->settings;
    bool unbounded = settings->last || (settings->state && !settings->slow);
    struct value *body = query_body(call->arena, settings->timeout);
    map_set_text(body, "target", value_text(value_at(call->operands, 0)));
    map_set_bool(body, "failed", settings->failed);
    map_set_bool(body, "changed", settings->changed || settings->drift);
    map_set_bool(body, "drift", settings->drift);
    map_set_bool(body, "last", settings->last);
    map_set_bool(body, "repeating", settings->repeating);
    map_set_bool(body, "slow", settings->slow);
    map_set_bool(body, "quiet", call->json);
    map_set_text(body, "state", settings->state);
    map_set_int(body, "since", settings->since || unbounded ? settings->since : HOURS(24));
    struct answer answer;
    if (check_options(settings, err) < 0 || remote_call(call, MSG_RESULTS, body, &answer, err) < 0)
        return -1;
    if (settings->slow || settings->repeating)
        return print_states(call, answer.items, err);
    if (!is_for_people(call))
        return print_table(call, call->json ? answer.items : rows_of(call->arena, answer.items), columns, NULL, err);
    show_runs(call->arena, &answer);
    return EXIT_OK;
}

const struct command command_results = {
    .name = "results",
    .operands = "[TARGET]",
    .max_operands = 1,
    .summary = "Show what stored runs changed and why, and what failed, oldest first.",
    .options = options,
    .settings_size = sizeof(struct settings),
    .run = results,
};
