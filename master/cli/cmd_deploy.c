/* reeve deploy, reeve rollback and reeve revision */
#include "common/clock.h"
#include "common/log.h"
#include "master/cli/follow_deploy.h"
#include "master/cli/table.h"

#include <stdio.h>

#define PREPARE_PATIENCE MINUTES(10)

struct settings {
    struct remote_settings remote;
    const char *canary, *waves, *revision;
    int64_t max_fail, timeout;
    bool async, skip;
};

#define AT(field) offsetof(struct settings, field)
#define ASYNC_OPTION                                                                                                   \
    {                                                                                                                  \
        "async", OPTION_FLAG, AT(async), NULL, "Print its id and return; 'reeve deploy follow' shows the rest."        \
    }
#define TIMEOUT_OPTION                                                                                                 \
    {                                                                                                                  \
        "timeout", OPTION_DURATION, AT(timeout), "5m", "How long a node may take. Default: 5m."                        \
    }

/* It holds only the options that were given, as the audit log should. */
static struct value *request_of(const struct invocation *call)
{
    const struct settings *settings = call->settings;
    struct value *body = value_map(call->arena);
    const char *operand = value_text(value_at(call->operands, 0));
    if (operand || settings->revision)
        map_set_text(body, "revision", operand ? operand : settings->revision);
    if (settings->canary)
        map_set_text(body, "canary", settings->canary);
    if (settings->waves)
        map_set_text(body, "waves", settings->waves);
    if (settings->max_fail)
        map_set_int(body, "max_fail", settings->max_fail);
    if (settings->timeout)
        map_set_int(body, "timeout", settings->timeout);
    if (settings->skip)
        map_set_bool(body, "skip", true);
    return body;
}

/* A large fleet's revision takes long to prepare, whatever --timeout gives a node. */
static int place_order(const struct invocation *call, enum message_type type, const struct value **summary,
                       struct error *err)
{
    AUTO(remote_close) struct remote remote = { -1 };
    int event = remote_open(call, type, request_of(call), &remote, err) < 0 ? -1 : REMOTE_NOTICE;
    while (event == REMOTE_NOTICE)
        event = remote_next(call->arena, &remote, clock_steady() + PREPARE_PATIENCE, -1, summary, err);
    if (event == REMOTE_DONE || event < 0)
        return MIN(event, 0);
    return error_set(err, "the master did not answer; 'reeve deploy list' will tell whether it has begun");
}

static int set_going(const struct invocation *call, enum message_type type, struct error *err)
{
    const struct settings *settings = call->settings;
    const struct value *summary = NULL;
    if (place_order(call, type, &summary, err) < 0)
        return -1;
    const char *id = map_text(summary, "deploy");
    if (!call->json)
        log_info("%s %s assigns revision %s", map_text(summary, "kind"), id, map_text(summary, "revision"));
    if (!settings->async)
        return follow_deploy(call, id, err);
    if (type == MSG_ROLLBACK && !call->json)
        log_info("it cannot undo commands, package changes or removals; 'reeve deploy follow' lists them");
    if (call->json)
        print_json(summary);
    else
        puts(id);
    return EXIT_OK;
}

static int deploy(const struct invocation *call, struct error *err)
{
    return set_going(call, MSG_DEPLOY, err);
}

static const struct option_spec deploy_options[] = {
    { "canary", OPTION_TEXT, AT(canary), "TARGET", "The first wave. Each of its nodes must give a result." },
    { "waves", OPTION_TEXT, AT(waves), "10,25%", "The sizes of the waves after it. The last size repeats." },
    { "max-fail", OPTION_COUNT, AT(max_fail), "N", "Halt after the Nth failure. Default: 1." },
    { "revision", OPTION_TEXT, AT(revision), "ID", "A stored revision, instead of the site's files." },
    TIMEOUT_OPTION,
    ASYNC_OPTION,
    REMOTE_OPTIONS,
    { 0 },
};

const struct command command_deploy = {
    .name = "deploy",
    .summary = "Give the site's files to the nodes, in waves if asked, and run them.",
    .details = "Waves need a master with --no-auto-deploy. See also: reeve deploy follow, resume, abort and list.",
    .options = deploy_options,
    .settings_size = sizeof(struct settings),
    .run = deploy,
};

static int follow(const struct invocation *call, struct error *err)
{
    return follow_deploy(call, NULL, err);
}

const struct command command_deploy_follow = {
    .name = "deploy follow",
    .summary = "Show the latest deploy or rollback, and wait until it ends or halts.",
    ONLY_REMOTE_OPTIONS,
    .run = follow,
};

static int resume(const struct invocation *call, struct error *err)
{
    return set_going(call, MSG_DEPLOY_RESUME, err);
}

static const struct option_spec resume_options[] = {
    { "skip", OPTION_FLAG, AT(skip), NULL, "Go on without trying again those that failed or gave no result." },
    ASYNC_OPTION,
    REMOTE_OPTIONS,
    { 0 },
};

const struct command command_deploy_resume = {
    .name = "deploy resume",
    .summary = "Try the wave of a halted deploy again, and go on with a fresh failure budget.",
    .options = resume_options,
    .settings_size = sizeof(struct settings),
    .run = resume,
};

static int abort_deploy(const struct invocation *call, struct error *err)
{
    struct answer answer;
    if (remote_call(call, MSG_DEPLOY_ABORT, NULL, &answer, err) < 0)
        return -1;
    const char *revision = map_text(answer.summary, "revision");
    if (call->json)
        print_json(answer.summary);
    else if (map_bool(answer.summary, "staged"))
        printf("Aborted. Nodes that ran revision %s, or are running it, keep it; no others get it.\n"
               "'reeve rollback' takes them back, and 'reeve deploy' starts afresh.\n",
               revision);
    else
        printf("Aborted its runs. It had no waves, so all nodes stay assigned revision %s, for their next run.\n"
               "'reeve rollback' assigns the one before.\n",
               revision);
    return EXIT_OK;
}

const struct command command_deploy_abort = {
    .name = "deploy abort",
    .summary = "End a running or halted deploy, and leave the nodes that it reached as they are.",
    ONLY_REMOTE_OPTIONS,
    .run = abort_deploy,
};

static int list_deploys(const struct invocation *call, struct error *err)
{
    static const char *const columns[] = { "deploy",    "kind",   "revision",  "operator", "started", "status",
                                           "succeeded", "failed", "no_result", "reason",   NULL };
    struct answer answer;
    if (remote_call(call, MSG_DEPLOY_LIST, NULL, &answer, err) < 0)
        return -1;
    return print_table(call, answer.items, columns, "there has been no deploy", err);
}

const struct command command_deploy_list = {
    .name = "deploy list",
    .summary = "List deploys and rollbacks, the latest first.",
    .options = table_option_specs,
    .settings_size = sizeof(struct table_settings),
    .run = list_deploys,
};

static int roll_back(const struct invocation *call, struct error *err)
{
    return set_going(call, MSG_ROLLBACK, err);
}

static const struct option_spec rollback_options[] = { TIMEOUT_OPTION, ASYNC_OPTION, REMOTE_OPTIONS, { 0 } };

const struct command command_rollback = {
    .name = "rollback",
    .operands = "[REVISION]",
    .max_operands = 1,
    .summary = "Give all nodes an earlier revision, and say what that cannot undo.",
    .details = "The default is the previous one. It ends any deploy, and runs the nodes whose revision it changes.",
    .options = rollback_options,
    .settings_size = sizeof(struct settings),
    .run = roll_back,
};

static int list_revisions(const struct invocation *call, struct error *err)
{
    static const char *const columns[] = { "revision", "deployed", "nodes", "base", "git_commit", NULL };
    struct answer answer;
    if (remote_call(call, MSG_REVISION_LIST, NULL, &answer, err) < 0)
        return -1;
    bool from_git = false;
    FOR_EACH_ITEM(row, answer.items)
        from_git |= map_text(row, "git_commit") != NULL;
    if (from_git)
        log_info("a commit is the one that was checked out; the revision also holds any uncommitted edits");
    return print_table(call, answer.items, columns, "no revision is stored", err);
}

const struct command command_revision_list = {
    .name = "revision list",
    .summary = "List the stored revisions, and how many nodes are assigned each.",
    .options = table_option_specs,
    .settings_size = sizeof(struct table_settings),
    .run = list_revisions,
};
