#include "master/web/api.h"

#include "common/clock.h"
#include "common/json.h"
#include "master/web/health.h"

enum { USUAL_LIMIT = 100, LARGEST_LIMIT = 1000, MAX_CAUSES = 100, MAX_BUCKETS = 72 };
#define ROOM_FOR_RUNS MIB(32)
#define LONGEST_ACTIVITY HOURS(24 * MAX_BUCKETS * 7)

/* What the path and the parameters say. */
struct query {
    const char *name; /* what follows the route's own path */
    const char *target;
    int64_t since, limit;
    bool failed, changed, last;
};

struct route {
    const char *path; /* one that ends in a slash takes a name */
    int (*answer)(struct visit *visit, const struct route *route, const struct query *query, struct value *out,
                  struct error *err);
    const char *parameters; /* those that it takes, each between spaces */
    enum message_type type;
};

static int answer_status(struct visit *visit, const struct route *route, const struct query *query, struct value *out,
                         struct error *err)
{
    (void)query;
    struct answer answer;
    if (visit_ask(visit, route->type, NULL, &answer, err) < 0)
        return -1;
    FOR_EACH_ENTRY(key, item, value_at(answer.items, 0))
        map_put(out, key, item);
    return 0;
}

static struct value *first_items(struct arena *arena, const struct value *list, int64_t limit)
{
    struct value *first = value_list(arena);
    for (size_t i = 0; i < MIN(value_count(list), (size_t)limit); i++)
        list_add(first, value_at(list, i));
    return first;
}

static int answer_list(struct visit *visit, const struct route *route, const struct query *query, struct value *out,
                       struct error *err)
{
    struct answer answer;
    if (visit_ask(visit, route->type, NULL, &answer, err) < 0)
        return -1;
    map_set(out, route->path, query->limit ? first_items(visit->arena, answer.items, query->limit) : answer.items);
    return 0;
}

static int answer_nodes(struct visit *visit, const struct route *route, const struct query *query, struct value *out,
                        struct error *err)
{
    struct answer answer;
    if (visit_ask(visit, route->type, visit_body(visit, query->target), &answer, err) < 0)
        return -1;
    FOR_EACH_ITEM(node, answer.items)
        map_set_text(node, "health", health_of(node));
    map_set(out, "nodes", answer.items);
    return 0;
}

/* A sixth of the size of the nodes in full. */
static int answer_fleet(struct visit *visit, const struct route *route, const struct query *query, struct value *out,
                        struct error *err)
{
    static const char *const brief[] = { "node", "health", "tags", "via" };
    if (answer_nodes(visit, route, query, out, err) < 0)
        return -1;
    const struct value *nodes = map_get(out, "nodes"), *causes = failures_by_cause(visit->arena, nodes);
    struct value *briefs = value_list(visit->arena);
    int64_t behind = 0;
    FOR_EACH_ITEM(node, nodes) {
        struct value *item = value_map(visit->arena);
        for (size_t i = 0; i < COUNT(brief); i++)
            map_set(item, brief[i], map_get(node, brief[i]));
        list_add(briefs, item);
        behind += map_bool(node, "behind");
    }
    map_set(out, "nodes", briefs);
    map_set(out, "counts", health_counts(visit->arena, nodes));
    map_set_int(out, "behind", behind);
    map_set(out, "failures", first_items(visit->arena, causes, MAX_CAUSES));
    map_set_int(out, "causes", (int64_t)value_count(causes));
    return 0;
}

static int answer_node(struct visit *visit, const struct route *route, const struct query *query, struct value *out,
                       struct error *err)
{
    static const char *const details[] = { "fingerprint", "warning", "relays", "classes", "problem", "facts" };
    struct value *body = visit_body(visit, query->name);
    struct answer shown, listed;
    map_set_bool(body, "all_facts", true);
    if (visit_ask(visit, route->type, body, &shown, err) < 0 ||
        visit_ask(visit, MSG_NODE_LIST, body, &listed, err) < 0) {
        visit->failure = visit->failure == HTTP_BAD_REQUEST ? HTTP_NOT_FOUND : visit->failure;
        return -1;
    }
    const struct value *node = value_at(listed.items, 0);
    visit->failure = HTTP_NOT_FOUND;
    if (!bytes_equal(map_bytes(node, "node"), bytes_of(query->name)))
        return error_set(err, "no node is enrolled as '%s'", query->name);
    FOR_EACH_ENTRY(key, item, node)
        map_put(out, key, item);
    map_set_text(out, "health", health_of(node));
    for (size_t i = 0; i < COUNT(details); i++) {
        const struct value *detail = map_get(value_at(shown.items, 0), details[i]);
        map_set(out, details[i], detail ? detail : value_null(visit->arena));
    }
    return 0;
}

static int answer_runs(struct visit *visit, const struct route *route, const struct query *query, struct value *out,
                       struct error *err)
{
    struct value *body = visit_body(visit, query->target);
    struct answer answer;
    map_set_bool(body, "failed", query->failed);
    map_set_bool(body, "changed", query->changed);
    map_set_bool(body, "last", query->last);
    map_set_bool(body, "quiet", true);
    map_set_int(body, "since", query->since || query->last ? query->since : HOURS(24));
    map_set_int(body, "limit", query->limit ? query->limit : USUAL_LIMIT);
    map_set_int(body, "room", ROOM_FOR_RUNS);
    if (visit_ask(visit, route->type, body, &answer, err) < 0)
        return -1;
    map_set(out, "runs", answer.items);
    return 0;
}

static int64_t step_for(int64_t span)
{
    static const int64_t steps[] = { MINUTES(1), MINUTES(5), MINUTES(30), HOURS(3), HOURS(12), HOURS(24 * 7) };
    size_t i = 0;
    while (span > steps[i] * MAX_BUCKETS)
        i++;
    return steps[i];
}

static int answer_activity(struct visit *visit, const struct route *route, const struct query *query, struct value *out,
                           struct error *err)
{
    const int64_t span = query->since ? query->since : HOURS(24), now = clock_wall();
    if (span > LONGEST_ACTIVITY)
        return error_set(err, "since may be at most %s", duration_format(LONGEST_ACTIVITY).text);
    const int64_t step = step_for(span), first = (now - span) / step * step;
    struct value *body = visit_body(visit, query->target), *buckets = value_list(visit->arena);
    struct answer answer;
    map_set_int(body, "since", now - first);
    map_set_int(body, "step", step);
    if (visit_ask(visit, route->type, body, &answer, err) < 0)
        return -1;
    size_t next = 0;
    for (int64_t start = first; start <= now; start += step) {
        const struct value *row = value_at(answer.items, next);
        struct value *bucket = value_map(visit->arena);
        row = map_int(row, "start", NEVER) == start ? row : NULL;
        next += row != NULL;
        map_set_text(bucket, "start", timestamp_of(start).text);
        map_set_int(bucket, "changed", map_int(row, "changed", 0));
        map_set_int(bucket, "failed", map_int(row, "failed", 0));
        list_add(buckets, bucket);
    }
    map_set_int(out, "step_ms", step);
    map_set(out, "buckets", buckets);
    return 0;
}

static const struct route routes[] = {
    { "status", answer_status, "", MSG_STATUS },
    { "fleet", answer_fleet, " target ", MSG_NODE_LIST },
    { "nodes", answer_nodes, " target ", MSG_NODE_LIST },
    { "nodes/", answer_node, "", MSG_NODE_SHOW },
    { "runs", answer_runs, " target since limit failed changed last ", MSG_RESULTS },
    { "activity", answer_activity, " target since ", MSG_RESULTS },
    { "deploys", answer_list, " limit ", MSG_DEPLOY_LIST },
    { "revisions", answer_list, " limit ", MSG_REVISION_LIST },
    { "relays", answer_list, "", MSG_RELAY_LIST },
};

static const struct route *find_route(const char *path)
{
    for (const struct route *route = routes; route < routes + COUNT(routes); route++)
        if (ends_with(route->path, "/") ? starts_with(path, route->path) && !streq(path, route->path)
                                        : streq(path, route->path))
            return route;
    return NULL;
}

static int read_flag(const struct value *parameters, const char *name, bool *out, struct error *err)
{
    const char *text = map_text(parameters, name);
    *out = text && !streq(text, "false");
    return *out && *text && !streq(text, "true") ? error_set(err, "%s is true or false, not '%s'", name, text) : 0;
}

static int read_query(const struct visit *visit, const struct route *route, struct query *out, struct error *err)
{
    const struct value *parameters = visit->parameters;
    FOR_EACH_ENTRY(name, given, parameters) {
        if (strchr(value_text(name), ' ') ||
            !strstr(route->parameters, arena_printf(visit->arena, " %s ", value_text(name))))
            return error_set(err, "%s takes no parameter '%s'", visit->path, value_text(name));
        if (!value_text(given))
            return error_set(err, "%s is given more than once", value_text(name));
    }
    const char *since = map_text(parameters, "since"), *limit = map_text(parameters, "limit");
    char *end;
    *out = (struct query){ visit->path + strlen(API_PREFIX) + strlen(route->path), map_text(parameters, "target") };
    if (since && duration_parse(since, &out->since, err) < 0)
        return error_wrap(err, "since");
    if (since && out->since == 0)
        return error_set(err, "since must be above 0");
    if (limit && ((out->limit = strtol(limit, &end, 10)) < 1 || out->limit > LARGEST_LIMIT || *end))
        return error_set(err, "limit is a number from 1 to %d, not '%s'", LARGEST_LIMIT, limit);
    if (read_flag(parameters, "failed", &out->failed, err) < 0 ||
        read_flag(parameters, "changed", &out->changed, err) < 0)
        return -1;
    return read_flag(parameters, "last", &out->last, err);
}

int api_answer(struct visit *visit, struct buf *out, struct error *err)
{
    const struct route *route = find_route(visit->path + strlen(API_PREFIX));
    visit->failure = route ? HTTP_BAD_REQUEST : HTTP_NOT_FOUND;
    if (!route)
        return error_set(err, "there is nothing at %s", visit->path);
    struct value *document = value_map(visit->arena);
    struct query query;
    if (read_query(visit, route, &query, err) < 0 || route->answer(visit, route, &query, document, err) < 0)
        return -1;
    map_set(document, "notices", first_items(visit->arena, visit->notices, LARGEST_LIMIT));
    json_write(document, false, out);
    return 0;
}
