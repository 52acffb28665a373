/* reeve run and reeve ping */
#include "common/clock.h"
#include "common/hostrange.h"
#include "master/cli/remote.h"
#include "master/cli/show_run.h"
#include "proto/result.h"

#include <stdio.h>

struct settings {
    struct remote_settings remote;
    int64_t timeout;
    bool test;
};

/* How each status of a node is summed up, in this order, and what it makes the exit status. */
static const struct verdict {
    enum status status;
    enum exit_status exit;
    const char *meaning;
} verdicts[] = {
    { STATUS_OK, EXIT_OK, "" },
    { STATUS_CHANGED, EXIT_OK, "" },
    { STATUS_RUNNING, EXIT_NO_RESULT, " (not finished in time; 'reeve results' will show the outcome)" },
    { STATUS_TIMEOUT, EXIT_NO_RESULT, " (no answer in time)" },
    { STATUS_OFFLINE, EXIT_NO_RESULT, " (not connected)" },
    { STATUS_FAILED, EXIT_FAILED, "" },
    { STATUS_ERROR, EXIT_FAILED, "" },
};

static void show_node(const struct invocation *call, const struct value *node)
{
    const struct settings *settings = call->settings;
    if (!call->json && (map_text(node, "error") || value_count(map_get(node, "states")) > 0 ||
                        value_count(map_get(node, "unmanaged")) > 0)) {
        show_run(map_text(node, "node"), node, settings->test);
        putchar('\n');
        fflush(stdout);
    }
}

static int by_node(const void *a, const void *b)
{
    return strcmp(map_text(*(const struct value *const *)a, "node"), map_text(*(const struct value *const *)b, "node"));
}

static struct value *sorted_by_node(struct arena *arena, const struct value *nodes)
{
    const struct value **array = NEW_ARRAY(arena, const struct value *, value_count(nodes));
    for (size_t i = 0; i < value_count(nodes); i++)
        array[i] = value_at(nodes, i);
    qsort(array, value_count(nodes), sizeof(*array), by_node);
    struct value *sorted = value_list(arena);
    for (size_t i = 0; i < value_count(nodes); i++)
        list_add(sorted, array[i]);
    return sorted;
}

static void print_verdict(const struct invocation *call, const struct verdict *verdict, const struct value *names)
{
    const struct settings *settings = call->settings;
    AUTO_BUF struct buf ranges = { 0 };
    hostrange_fold(names, &ranges);
    bool predicted = settings->test && verdict->status == STATUS_CHANGED;
    printf("%s: %s%s\n", buf_text(&ranges), predicted ? "would change" : status_name(verdict->status),
           verdict->meaning);
}

static int sum_up(const struct invocation *call, const struct value *nodes)
{
    enum exit_status exit = EXIT_OK;
    size_t accounted = 0;
    for (const struct verdict *verdict = verdicts; verdict < verdicts + COUNT(verdicts); verdict++) {
        struct value *names = value_list(call->arena);
        FOR_EACH_ITEM(node, nodes)
            if (bytes_equal(map_bytes(node, "status"), bytes_of(status_name(verdict->status))))
                list_add(names, map_get(node, "node"));
        if (value_count(names) == 0)
            continue;
        accounted += value_count(names);
        exit = verdict->exit;
        if (!call->json)
            print_verdict(call, verdict, names);
    }
    /* A status that this release does not know is no success. */
    return exit == EXIT_OK && accounted < value_count(nodes) ? EXIT_NO_RESULT : (int)exit;
}

static int start_job(const struct invocation *call, const char *kind, int64_t default_timeout, struct error *err)
{
    const struct settings *settings = call->settings;
    struct value *body = targeted_body(call);
    map_set_text(body, "kind", kind);
    map_set_bool(body, "test", settings->test);
    map_set_int(body, "timeout", settings->timeout ? settings->timeout : default_timeout);
    struct answer answer;
    if (remote_call(call, MSG_JOB_START, body, show_node, &answer, err) < 0)
        return -1;
    struct value *nodes = sorted_by_node(call->arena, answer.items);
    if (call->json) {
        struct value *document = value_map(call->arena);
        map_set_text(document, "job", map_text(answer.summary, "job"));
        map_set(document, "nodes", nodes);
        map_set(document, "warnings", answer.notices);
        print_json(document);
    }
    return sum_up(call, nodes);
}

#define TARGET_HELP "TARGET is a glob such as 'node*', a list, a range such as 'node[1-9]', or T@tag."

static int run(const struct invocation *call, struct error *err)
{
    return start_job(call, "run", MINUTES(5), err);
}

static const struct option_spec run_options[] = {
    { "test", OPTION_FLAG, offsetof(struct settings, test), NULL, "Change nothing, and show what would change." },
    { "timeout", OPTION_DURATION, offsetof(struct settings, timeout), "5m", "How long to wait. Default: 5m." },
    REMOTE_OPTIONS,
    { 0 },
};

const struct command command_run = {
    .name = "run",
    .operands = "TARGET",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Make nodes pull and enforce their catalogs now, and show what they did.",
    .details = TARGET_HELP,
    .options = run_options,
    .settings_size = sizeof(struct settings),
    .run = run,
};

static int ping(const struct invocation *call, struct error *err)
{
    return start_job(call, "ping", SECONDS(5), err);
}

static const struct option_spec ping_options[] = {
    { "timeout", OPTION_DURATION, offsetof(struct settings, timeout), "5s", "How long to wait. Default: 5s." },
    REMOTE_OPTIONS,
    { 0 },
};

const struct command command_ping = {
    .name = "ping",
    .operands = "TARGET",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Check that nodes answer.",
    .details = TARGET_HELP,
    .options = ping_options,
    .settings_size = sizeof(struct settings),
    .run = ping,
};
