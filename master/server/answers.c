#include "master/server/answers.h"

#include "common/json.h"

enum { MAX_RUNS = 10000, MAX_ENTRIES = 100000 };

static struct value *take_field(struct arena *arena, struct value *row, const char *key)
{
    return map_remove(row, value_string(arena, key));
}

/* Turns a row of the run table into what the operator sees. */
static int complete_run(struct store *store, struct arena *arena, struct value *filter, struct value *run,
                        struct error *err)
{
    struct value *states, *changes, *unmanaged;
    map_set(filter, "key", take_field(arena, run, "key"));
    if (store_read(store, arena, (struct change){ SQL_FIND_RESULTS, filter }, &states, err) < 0 ||
        store_read(store, arena, (struct change){ SQL_FIND_UNMANAGED, filter }, &unmanaged, err) < 0)
        return -1;
    FOR_EACH_ITEM(state, states) {
        if (json_read(arena, map_bytes(state, "changes"), NULL, &changes, err) == 0)
            map_set(state, "changes", changes);
        if (!map_text(state, "cause"))
            take_field(arena, state, "cause");
    }
    map_set_bool(run, "test", map_int(run, "test", 0));
    map_set_bool(run, "cached", map_int(run, "cached", 0));
    map_set_bool(run, "from_share", map_int(run, "from_share", 0));
    map_set(run, "states", states);
    map_set(run, "unmanaged", unmanaged);
    return 0;
}

/* Quiet runs are the most by far. Unless the question wants them listed, they are only counted. */
static int find_runs(struct store *store, struct arena *arena, struct value *filter, struct query_result *out,
                     struct error *err)
{
    bool narrowed = map_bool(filter, "failed") || map_bool(filter, "changed") || map_text(filter, "state");
    enum statement statement = map_bool(filter, "last")                 ? SQL_FIND_LAST_RUNS
                               : narrowed || !map_bool(filter, "quiet") ? SQL_FIND_EVENTFUL_RUNS
                                                                        : SQL_FIND_RUNS;
    struct value *counts;
    if (statement == SQL_FIND_EVENTFUL_RUNS && !narrowed) {
        if (store_read(store, arena, (struct change){ SQL_COUNT_QUIET_RUNS, filter }, &counts, err) < 0)
            return -1;
        out->summary = value_at(counts, 0);
    }
    const int64_t limit = MIN(map_int(filter, "limit", MAX_RUNS), MAX_RUNS);
    const size_t room = MIN((size_t)map_int(filter, "room", ANSWER_LIMIT), ANSWER_LIMIT);
    map_set_int(filter, "limit", limit);
    if (store_read(store, arena, (struct change){ statement, filter }, &out->items, err) < 0)
        return -1;
    if (value_count(out->items) == MAX_RUNS)
        out->notice = arena_printf(arena, "only the latest %d runs are shown; narrow the target or --since", MAX_RUNS);
    FOR_EACH_ITEM(run, out->items) {
        if (complete_run(store, arena, filter, run, err) < 0)
            return -1;
        if (arena_size(arena) > room)
            return error_set(err, "the answer is larger than %zu MiB; narrow the target or --since", room / MIB(1));
    }
    return 0;
}

/* Rows with a JSON list of names in "nodes". */
static int find_states(struct store *store, struct arena *arena, struct change query, struct query_result *out,
                       struct error *err)
{
    if (store_read(store, arena, query, &out->items, err) < 0)
        return -1;
    FOR_EACH_ITEM(row, out->items) {
        struct value *nodes;
        if (json_read(arena, map_bytes(row, "nodes"), NULL, &nodes, err) < 0)
            return -1;
        map_set(row, "nodes", nodes);
    }
    return 0;
}

static int find_entries(struct store *store, struct arena *arena, struct value *filter, struct query_result *out,
                        struct error *err)
{
    map_set_int(filter, "limit", MAX_ENTRIES);
    if ((map_bool(filter, "views_only") && store_act_as_viewer(store, arena, err) < 0) ||
        store_read(store, arena, (struct change){ SQL_FIND_AUDIT, filter }, &out->items, err) < 0)
        return -1;
    if (value_count(out->items) == MAX_ENTRIES)
        out->notice = arena_printf(arena, "only the latest %d entries are shown; narrow --since", MAX_ENTRIES);
    return 0;
}

int answer_find(struct store *store, struct arena *arena, enum message_type type, const struct value *question,
                struct query_result *out, struct error *err)
{
    struct value *filter = value_copy(arena, question);
    *out = (struct query_result){ 0 };
    if (type == MSG_SQL)
        return store_query(store, arena, map_text(filter, "query"), map_bool(filter, "views_only"), &out->items, err);
    if (type == MSG_AUDIT)
        return find_entries(store, arena, filter, out, err);
    if (map_get(filter, "step"))
        return store_read(store, arena, (struct change){ SQL_COUNT_ACTIVITY, filter }, &out->items, err);
    if (map_bool(filter, "slow"))
        return find_states(store, arena, (struct change){ SQL_FIND_SLOW_STATES, filter }, out, err);
    if (map_bool(filter, "repeating"))
        return find_states(store, arena, (struct change){ SQL_FIND_REPEATING_STATES, filter }, out, err);
    return find_runs(store, arena, filter, out, err);
}
