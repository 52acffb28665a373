#include "master/web/metrics.h"

#include "master/web/health.h"

#include <inttypes.h>
#include <time.h>

struct page {
    struct buf *text;
    const char *metric; /* that samples are being added to */
};

static void begin(struct page *page, const char *metric, const char *help)
{
    page->metric = metric;
    buf_printf(page->text, "# HELP reeve_%s %s\n# TYPE reeve_%s %s\n", metric, help, metric,
               ends_with(metric, "_total") ? "counter" : "gauge");
}

/* The values of labels are names that the master has checked, or its own words. None has a character to escape. */
static void sample(struct page *page, const char *label, const char *value, int64_t number)
{
    buf_printf(page->text, "reeve_%s{%s=\"%s\"} %" PRId64 "\n", page->metric, label, value, number);
}

static void single(struct page *page, const char *metric, const char *help, int64_t number)
{
    begin(page, metric, help);
    buf_printf(page->text, "reeve_%s %" PRId64 "\n", metric, number);
}

static int64_t seconds_of(const char *timestamp)
{
    struct tm time = { 0 };
    strptime(timestamp, "%F %T", &time);
    return timegm(&time);
}

static int64_t count_with(const struct value *nodes, const char *flag)
{
    int64_t count = 0;
    FOR_EACH_ITEM(node, nodes)
        count += map_bool(node, flag);
    return count;
}

static void add_master(struct page *page, const struct value *status)
{
    begin(page, "build_info", "The master's version.");
    sample(page, "version", map_text(status, "version"), 1);
    begin(page, "revision_info", "The base revision.");
    sample(page, "revision", map_text(status, "revision"), 1);
    single(page, "revision_refused", "1 while the site's files are refused.", map_text(status, "refusal") != NULL);
    single(page, "keys_pending", "Hosts that wait for approval.", map_int(status, "pending_keys", 0));
    single(page, "reports_total", "Reports received since the master started.", map_int(status, "reports", 0));
}

/* Only nodes in trouble have series of their own, so that a large fleet does not flood Prometheus. */
static void add_nodes(struct page *page, struct arena *arena, const struct value *nodes)
{
    const struct value *counts = health_counts(arena, nodes);
    begin(page, "nodes", "Enrolled nodes, by health.");
    FOR_EACH_ENTRY(health, count, counts)
        sample(page, "health", value_text(health), count->integer);
    single(page, "nodes_online", "Nodes that are connected.", count_with(nodes, "online"));
    single(page, "nodes_stale", "Nodes with no run in twice their interval, whatever else holds.",
           count_with(nodes, "stale"));
    single(page, "nodes_behind", "Nodes that have yet to run their assigned catalog.", count_with(nodes, "behind"));
    begin(page, "node_stale", "1 for each node with no run in twice its interval.");
    FOR_EACH_ITEM(node, nodes)
        if (map_bool(node, "stale"))
            sample(page, "node", map_text(node, "node"), 1);
    begin(page, "node_failing_since_timestamp_seconds", "For each node that is failing, when that began.");
    FOR_EACH_ITEM(node, nodes)
        if (map_text(node, "failing_since"))
            sample(page, "node", map_text(node, "node"), seconds_of(map_text(node, "failing_since")));
}

static void add_relays(struct page *page, const struct value *relays)
{
    begin(page, "relay_online", "1 if the relay is connected.");
    FOR_EACH_ITEM(relay, relays)
        sample(page, "relay", map_text(relay, "relay"), map_bool(relay, "online"));
}

static void add_deploy(struct page *page, const struct value *deploy)
{
    static const char *const statuses[] = { "running", "halted", "done", "aborted" };
    begin(page, "deploy_status", "1 for the status of the latest deploy or rollback.");
    for (size_t i = 0; i < COUNT(statuses); i++)
        sample(page, "status", statuses[i], bytes_equal(map_bytes(deploy, "status"), bytes_of(statuses[i])));
}

int metrics_answer(struct visit *visit, struct buf *out, struct error *err)
{
    struct answer status, nodes, relays, deploys;
    if (visit_ask(visit, MSG_STATUS, NULL, &status, err) < 0 ||
        visit_ask(visit, MSG_NODE_LIST, NULL, &nodes, err) < 0 ||
        visit_ask(visit, MSG_RELAY_LIST, NULL, &relays, err) < 0 ||
        visit_ask(visit, MSG_DEPLOY_LIST, NULL, &deploys, err) < 0)
        return -1;
    struct page page = { out };
    add_master(&page, value_at(status.items, 0));
    add_nodes(&page, visit->arena, nodes.items);
    add_relays(&page, relays.items);
    add_deploy(&page, value_at(deploys.items, 0));
    return 0;
}
