#include "proto/report.h"

#include "common/msgpack.h"

enum { REPORT_FORMAT = 1 };
enum { SLOW_THRESHOLD_MS = 1000, SLOW_LIMIT = 5, SLOW_LABEL_LIMIT = 80 };

/* The year 10000, past which a timestamp no longer sorts. */
#define LATEST_START INT64_C(253402300799999)

static void note_if_slow(struct arena *arena, struct report *report, const struct result *result)
{
    if (!(result->duration_ms >= SLOW_THRESHOLD_MS && result->duration_ms <= INT32_MAX))
        return;
    struct value *entry = value_map(arena);
    map_set_text(entry, "id", arena_printf(arena, "%.*s", SLOW_LABEL_LIMIT, result->id));
    map_set_text(entry, "function", arena_printf(arena, "%.*s", SLOW_LABEL_LIMIT, result->function));
    map_set_int(entry, "duration_ms", (int64_t)result->duration_ms);
    if (!report->slow)
        report->slow = value_list(arena);
    size_t place = 0;
    while (map_int(value_at(report->slow, place), "duration_ms", 0) >= (int64_t)result->duration_ms)
        place++;
    list_insert(report->slow, place, entry);
    if (value_count(report->slow) > SLOW_LIMIT)
        value_remove_at(report->slow, SLOW_LIMIT);
}

static bool slow_is_valid(const struct value *entry)
{
    int64_t duration = map_int(entry, "duration_ms", -1);
    return value_count(entry) == 3 && map_text(entry, "id") && map_bytes(entry, "id").length <= SLOW_LABEL_LIMIT &&
           map_text(entry, "function") && map_bytes(entry, "function").length <= SLOW_LABEL_LIMIT && duration >= 0 &&
           duration <= INT32_MAX;
}

void report_add(struct arena *arena, struct report *report, const struct result *result)
{
    report->counts[result->status]++;
    note_if_slow(arena, report, result);
    if (result->status == STATUS_OK)
        return;
    if (!report->states)
        report->states = value_list(arena);
    list_add(report->states, result_to_value(arena, result));
}

enum status report_status(const struct report *report)
{
    if (report->error)
        return STATUS_ERROR;
    if (report->counts[STATUS_FAILED] || report->counts[STATUS_SKIPPED])
        return STATUS_FAILED;
    return report->counts[STATUS_CHANGED] ? STATUS_CHANGED : STATUS_OK;
}

bool unmanaged_is_valid(const struct value *entry)
{
    static const char *const fields[] = { "id", "function", "name" };
    for (size_t i = 0; i < COUNT(fields); i++)
        if (!map_text(entry, fields[i]) || map_bytes(entry, fields[i]).length > 3 * (size_t)UNMANAGED_LABEL_LIMIT)
            return false;
    return value_count(entry) == COUNT(fields);
}

static size_t item_count(const struct value *value)
{
    size_t count = 1;
    for (size_t i = 0; i < value_count(value); i++)
        count += (value->type == VALUE_MAP) + item_count(value_at(value, i));
    return count;
}

/* Its share of REPORT_LIMIT. Items count too, so that a message with the states stays under MSGPACK_MAX_ITEMS. */
static size_t cost_of(const struct value *value)
{
    return msgpack_size(value) + 4 * item_count(value);
}

static const struct value *without_changes(struct arena *arena, const struct value *state)
{
    struct value *brief = value_map(arena), *changes = value_map(arena);
    FOR_EACH_ENTRY(key, item, state)
        map_put(brief, key, item);
    map_set_text(changes, "omitted", "the report was too large");
    map_set(brief, "changes", changes);
    return brief;
}

/* Details may take half of the room. Of the rest, the last quarter is kept for failures. */
static struct value *states_that_fit(struct arena *arena, const struct value *states, size_t room)
{
    struct value *kept = value_list(arena);
    size_t used = 0;
    FOR_EACH_ITEM(state, states) {
        const struct value *entry = used + cost_of(state) > room / 2 ? without_changes(arena, state) : state;
        size_t size = cost_of(entry);
        bool failed = streq(map_text(state, "status"), status_name(STATUS_FAILED));
        if (used + size <= (failed ? room : room / 4 * 3)) {
            list_add(kept, entry);
            used += size;
        }
    }
    return kept;
}

void report_write(const struct report *report, struct buf *out)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct value *record = msgpack_record(arena, REPORT_FORMAT), *counts = value_list(arena);
    for (size_t i = 0; i < COUNT(report->counts); i++)
        list_add(counts, value_int(arena, report->counts[i]));
    map_set_text(record, "run", report->run.text);
    map_set_text(record, "job", report->job.text);
    map_set_text(record, "revision", report->revision.text);
    map_set_text(record, "catalog", report->catalog.text);
    if (report->command)
        map_set(record, "command", report->command);
    map_set_int(record, "started", report->started);
    map_set_int(record, "duration_ms", report->duration_ms);
    map_set_bool(record, "test", report->test);
    map_set_bool(record, "partial", report->partial);
    map_set_int(record, "interval", report->interval);
    map_set_bool(record, "cached", report->cached);
    map_set_bool(record, "from_share", report->from_share);
    map_set_text(record, "error", report->error);
    map_set_int(record, "chaos_seed", report->chaos_seed);
    map_set_int(record, "lost", report->lost);
    map_set(record, "counts", counts);
    size_t room = REPORT_LIMIT - KIB(64);
    if (value_count(report->merged) > 0)
        map_set(record, "merged", report->merged);
    if (value_count(report->slow) > 0)
        map_set(record, "slow", report->slow);
    if (value_count(report->unmanaged) > 0) {
        map_set(record, "unmanaged", report->unmanaged);
        room -= cost_of(report->unmanaged);
    }
    map_set(record, "states", states_that_fit(arena, report->states, room));
    msgpack_write(record, out);
}

static bool read_optional_id(const struct value *record, const char *key, struct id *out)
{
    const char *text = map_text(record, key);
    return text && (!*text || id_parse(text, out));
}

static bool read_counts(const struct value *counts, struct report *report)
{
    for (size_t i = 0; i < COUNT(report->counts); i++) {
        const struct value *count = value_at(counts, i);
        if (!value_is(count, VALUE_INT) || count->integer < 0 || count->integer > INT32_MAX)
            return false;
        report->counts[i] = count->integer;
    }
    return true;
}

static bool read_state(struct arena *arena, const struct value *record, struct report *listed)
{
    const struct value *duration = map_get(record, "duration_ms");
    struct result result = {
        .id = map_text(record, "id"),
        .function = map_text(record, "function"),
        .name = map_text(record, "name"),
        .comment = map_text(record, "comment"),
        .changes = map_get(record, "changes"),
        .duration_ms = value_is(duration, VALUE_FLOAT) ? duration->real : 0,
        .cause = cause_parse(map_text(record, "cause")),
    };
    if (!result.id || !result.function || !result.name || !value_is(result.changes, VALUE_MAP) ||
        !status_parse(map_text(record, "status"), &result.status) || result.status > STATUS_SKIPPED)
        return false;
    report_add(arena, listed, &result);
    return true;
}

/* The counts decide the status, so they must cover the states. */
static bool read_states(struct arena *arena, const struct value *states, struct report *report)
{
    struct report listed = { .states = value_list(arena) };
    FOR_EACH_ITEM(state, states)
        if (!read_state(arena, state, &listed))
            return false;
    for (size_t i = 0; i < COUNT(report->counts); i++)
        if (listed.counts[i] > report->counts[i])
            return false;
    report->states = listed.states;
    return cost_of(listed.states) <= REPORT_LIMIT;
}

static bool is_id(const struct value *value)
{
    struct id id;
    return id_parse(value_text(value), &id);
}

/* One that is absent is empty. */
static bool read_list(struct arena *arena, const struct value *list, size_t limit, bool (*valid)(const struct value *),
                      struct value **out)
{
    *out = value_list(arena);
    FOR_EACH_ITEM(item, list) {
        if (!valid(item))
            return false;
        list_add(*out, item);
    }
    return value_count(*out) <= limit;
}

int report_read(struct arena *arena, struct bytes packed, struct report *out, struct error *err)
{
    struct value *record;
    if (msgpack_read_record(arena, packed, "report", REPORT_FORMAT, &record, err) < 0)
        return -1;
    struct report report = {
        .started = map_int(record, "started", -1),
        .duration_ms = map_int(record, "duration_ms", 0),
        .test = map_bool(record, "test"),
        .partial = map_bool(record, "partial"),
        .interval = MAX(map_int(record, "interval", 0), 0),
        .cached = map_bool(record, "cached"),
        .from_share = map_bool(record, "from_share"),
        .error = map_text(record, "error"),
        .chaos_seed = map_int(record, "chaos_seed", 0),
        .lost = map_int(record, "lost", 0),
        .command = map_get(record, "command"),
    };
    if (!id_parse(map_text(record, "run"), &report.run) || !read_optional_id(record, "job", &report.job) ||
        !read_optional_id(record, "revision", &report.revision) ||
        !read_optional_id(record, "catalog", &report.catalog) ||
        (report.command && report.command->type != VALUE_MAP) || report.started < 0 || report.started > LATEST_START ||
        !read_counts(map_get(record, "counts"), &report) ||
        !read_list(arena, map_get(record, "merged"), REPORT_MERGED_LIMIT, is_id, &report.merged) ||
        !read_list(arena, map_get(record, "unmanaged"), UNMANAGED_LIMIT, unmanaged_is_valid, &report.unmanaged) ||
        !read_list(arena, map_get(record, "slow"), SLOW_LIMIT, slow_is_valid, &report.slow) ||
        !read_states(arena, map_get(record, "states"), &report))
        return error_set(err, "the report is malformed");
    *out = report;
    return 0;
}
