/* reeve export */
#include "common/hostrange.h"
#include "common/utf8.h"
#include "master/cli/remote.h"
#include "master/cli/show_job.h"
#include "proto/restock.h"
#include "proto/share.h"

#include <stdio.h>

struct settings {
    struct remote_settings remote;
    const char *owner;
    int64_t ttl, timeout;
};

#define AT(field) offsetof(struct settings, field)
static const struct option_spec options[] = {
    REMOTE_OPTIONS,
    { "owner", OPTION_TEXT, AT(owner), "USER", SHARE_OWNER_HELP },
    { "ttl", OPTION_DURATION, AT(ttl), "7d", SHARE_TTL_HELP },
    { "timeout", OPTION_DURATION, AT(timeout), "20s", "How long the share may take over one file." },
    { 0 },
};

/* Adds {node, status, error} to nodes for each. */
static int take_deliveries(struct restock *restock, struct remote *remote, struct value *nodes, struct error *err)
{
    for (;;) {
        AUTO_ARENA struct arena *arena = arena_new();
        const struct value *delivery;
        int event = remote_next(arena, remote, NEVER, -1, &delivery, err);
        if (event < 0 || (event == REMOTE_DONE && restock->finished))
            return MIN(event, 0);
        if (event == REMOTE_NOTICE)
            continue;
        if (event != REMOTE_ITEM)
            return error_set(err,
                             "the master went away before the export was whole; each node has its old or new catalog");
        if (restock_take(restock, delivery, err) < 0)
            return error_wrap(err, "share %s", restock->porter->share);
        if (!map_text(delivery, "node"))
            continue;
        struct value *node = value_map(restock->arena);
        map_set_text(node, "node", map_text(delivery, "node"));
        map_set_text(node, "status", map_text(delivery, "status"));
        map_set_text(node, "error", map_text(delivery, "error"));
        list_add(nodes, node);
    }
}

static void print_as_json(const struct restock *restock, const struct value *nodes)
{
    static const char *const folders[SHARE_FOLDERS] = { [SHARE_ROOTS] = "roots", [SHARE_OBJECTS] = "objects" };
    struct value *result = value_map(restock->arena);
    map_set_text(result, "dir", restock->porter->share);
    map_set(result, "nodes", nodes);
    for (size_t i = 0; i < SHARE_FOLDERS; i++) {
        struct value *counts = value_map(restock->arena);
        map_set_int(counts, "written", restock->counts[i].written);
        map_set_int(counts, "removed", restock->counts[i].removed);
        map_set(result, folders[i], counts);
    }
    map_set_int(result, "bytes", restock->bytes);
    print_json(result);
}

static void print_as_text(const struct restock *restock, const struct value *nodes)
{
    struct arena *arena = restock->arena;
    struct value *groups = value_map(arena);
    FOR_EACH_ITEM(node, nodes) {
        const char *outcome = map_text(node, "error") ? arena_printf(arena, "not exported: %s", map_text(node, "error"))
                              : streq(map_text(node, "status"), "ok") ? "up to date"
                                                                      : "exported";
        join_group(arena, groups, outcome, node);
    }
    FOR_EACH_ENTRY(outcome, names, groups) {
        AUTO_BUF struct buf line = { 0 };
        hostrange_fold(names, &line);
        buf_add_text(&line, ": ");
        utf8_add_printable(&line, outcome->string);
        puts(line.data);
    }
    puts(restock_summary(arena, restock));
}

static int run(const struct invocation *call, struct error *err)
{
    const struct settings *settings = call->settings;
    const char *dir = value_at(call->operands, 1)->string.data;
    AUTO(porter_dismiss)
    struct porter porter = { dir, settings->owner, settings->timeout ? settings->timeout : SHARE_PATIENCE, -1 };
    AUTO(remote_close) struct remote remote = { -1 };
    struct restock restock = { call->arena, &porter };
    struct value *body = targeted_body(call), *nodes = value_list(call->arena);
    const struct value *stock;
    if (restock_begin(&restock, true, &stock, err) < 0)
        return error_wrap(err, "share %s", dir);
    map_set(body, "stock", stock);
    map_set_text(body, "dir", dir); /* these two are for the audit trail */
    map_set_text(body, "owner", settings->owner);
    if (settings->ttl)
        map_set_int(body, "ttl", settings->ttl);
    if (remote_open(call, MSG_EXPORT, body, &remote, err) < 0 || take_deliveries(&restock, &remote, nodes, err) < 0)
        return -1;
    if (call->json)
        print_as_json(&restock, nodes);
    else
        print_as_text(&restock, nodes);
    FOR_EACH_ITEM(node, nodes)
        if (map_text(node, "error"))
            return EXIT_FAILED;
    return EXIT_OK;
}

const struct command command_export = {
    .name = "export",
    .operands = "TARGET DIR",
    .min_operands = 2,
    .max_operands = 2,
    .summary = "Write nodes' sealed catalogs to a shared directory, for 'reeve-agent --from'.",
    .details = "It writes only what has changed, and removes what no enrolled node needs.",
    .options = options,
    .settings_size = sizeof(struct settings),
    .run = run,
};
