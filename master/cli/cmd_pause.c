/* reeve pause and reeve resume */
#include "common/clock.h"
#include "common/hostrange.h"
#include "common/log.h"
#include "master/cli/launch.h"
#include "master/cli/show_job.h"
#include "master/cli/table.h"
#include "master/cli/terminal.h"
#include "proto/pause.h"

struct settings {
    struct remote_settings remote;
    const char *reason, *until;
    int64_t duration;
};

static void add_to_group(struct arena *arena, struct value *groups, const char *text, const struct value *item)
{
    AUTO_BUF struct buf escaped = { 0 };
    terminal_add(&escaped, COLOUR_NONE, bytes_of(text));
    join_group(arena, groups, buf_text(&escaped), item);
}

static void warn_of(const struct value *names, const char *problem)
{
    AUTO_BUF struct buf ranges = { 0 };
    hostrange_fold(names, &ranges);
    if (value_count(names) > 0)
        log_warning("%.1000s: %s", ranges.data, problem);
}

static int pause_nodes(const struct invocation *call, struct error *err)
{
    static const char *const columns[] = { "node", "by", "where", "since", "until", "reason", NULL };
    const struct settings *settings = call->settings;
    if (value_count(call->operands) == 0)
        return settings->reason || settings->until || settings->duration
                   ? error_set(err, "name the nodes to pause; '*' is all of them")
                   : print_answer(call, MSG_PAUSE_LIST, NULL, columns, "no node is paused", err);
    struct pause pause;
    if (!settings->reason)
        return error_set(err, "say why with --reason, for whoever finds the node paused");
    if (pause_from_options(settings->reason, settings->duration, settings->until, &pause, err) < 0)
        return -1;
    struct value *body = targeted_body(call);
    map_set_text(body, "reason", pause.reason);
    if (pause.until != NEVER)
        map_set_int(body, "for", pause.until - pause.since);
    struct answer answer;
    if (remote_call(call, MSG_PAUSE, body, &answer, err) < 0)
        return -1;

    struct value *groups = value_map(call->arena), *unaware = value_list(call->arena);
    FOR_EACH_ITEM(item, answer.items) {
        add_to_group(call->arena, groups, pause_sentence(call->arena, item), item);
        if (!map_bool(item, "confirmed"))
            list_add(unaware, map_get(item, "node"));
    }
    if (call->json)
        print_json(answer.items);
    else
        show_groups(groups);
    warn_of(unaware, "not told yet, and may enforce a cached catalog until the master is reached");
    return EXIT_OK;
}

static const struct option_spec pause_options[] = {
    { "reason", OPTION_TEXT, offsetof(struct settings, reason), "TEXT", "Why. Required with a target." },
    { "for", OPTION_DURATION, offsetof(struct settings, duration), "2h", PAUSE_FOR_HELP },
    { "until", OPTION_TEXT, offsetof(struct settings, until), "TIME", PAUSE_UNTIL_HELP },
    REMOTE_OPTIONS,
    { 0 },
};

const struct command command_pause = {
    .name = "pause",
    .operands = "[TARGET]",
    .max_operands = 1,
    .summary = "Keep Reeve from changing nodes, or with no target list those that are paused.",
    .details = "Pings and dry runs still work. " TARGET_HELP,
    .options = pause_options,
    .settings_size = sizeof(struct settings),
    .run = pause_nodes,
};

static int resume_nodes(const struct invocation *call, struct error *err)
{
    struct answer answer;
    if (remote_call(call, MSG_RESUME, targeted_body(call), &answer, err) < 0)
        return -1;
    struct value *groups = value_map(call->arena), *held = value_list(call->arena);
    FOR_EACH_ITEM(item, answer.items) {
        const struct value *pause = map_get(item, "pause");
        const char *text = map_bool(item, "resumed") ? "resumed" : "was not paused";
        if (value_is(pause, VALUE_MAP)) {
            text = arena_printf(call->arena, "still %s", pause_sentence(call->arena, pause));
            list_add(held, map_get(item, "node"));
        }
        add_to_group(call->arena, groups, text, item);
    }
    if (call->json)
        print_json(answer.items);
    else
        show_groups(groups);
    warn_of(held, "a pause that was set on the host is lifted there, with 'reeve-agent --resume'");
    return value_count(held) > 0 ? EXIT_FAILED : EXIT_OK;
}

const struct command command_resume = {
    .name = "resume",
    .operands = "TARGET",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Lift the pause of nodes.",
    .details = TARGET_HELP,
    ONLY_REMOTE_OPTIONS,
    .run = resume_nodes,
};
