/* cmd_apply.c - reeve apply: compiles for this host and enforces the result, with no master. */
#include "agent/engine.h"
#include "agent/facts.h"
#include "agent/inventory.h"
#include "common/fileio.h"
#include "common/log.h"
#include "master/cli/command.h"
#include "master/cli/local.h"
#include "master/cli/show_state.h"
#include "master/compile/compile.h"

#include <stdio.h>
#include <unistd.h>

#define APPLY_STATE_DIR "/var/lib/reeve/apply"

struct settings {
    struct site_settings site;
    const char *node;
    struct engine_options engine;
    bool reveal;
};

#define FIELD(name) offsetof(struct settings, name)
static const struct option_spec options[] = {
    { "", OPTION_GROUP, FIELD(site), .group = site_option_specs },
    { "node", OPTION_TEXT, FIELD(node), "NAME", "The node to compile for. By default this host's short name." },
    { "test", OPTION_FLAG, FIELD(engine.test), NULL, "Change nothing, and say what would change." },
    { "root", OPTION_TEXT, FIELD(engine.root), "DIR", "Confine every path to DIR." },
    { "path-timeout", OPTION_DURATION, FIELD(engine.path_timeout), "20s", PATH_TIMEOUT_HELP },
    { "reveal", OPTION_FLAG, FIELD(reveal), NULL, "Show the diffs and output of states that a secret reaches." },
    { 0 },
};

static int compile(const struct invocation *call, struct catalog *out, struct error *err)
{
    const struct settings *settings = call->settings;
    const struct site *site;
    struct value *facts;
    if (local_site(call->arena, &settings->site, &site, err) < 0 ||
        facts_gather(call->arena, settings->engine.root, &facts, err) < 0)
        return -1;
    const char *name = settings->node ? settings->node : map_text(map_get(facts, "networking"), "hostname");
    if (!name || !node_name_valid(name))
        return error_set(err, "'%s' is not a valid name for a node; give one with --node", name ? name : "");
    struct compile_request request = {
        .node = { .name = name, .facts = value_freeze(facts) },
        .classes = value_count(call->operands) > 0 ? call->operands : NULL,
    };
    return compile_node(compiler_new(call->arena, site), call->arena, &request, out, err);
}

static void reveal(struct arena *arena, struct catalog *catalog)
{
    struct state *states = NEW_ARRAY(arena, struct state, catalog->state_count);
    for (size_t i = 0; i < catalog->state_count; i++) {
        states[i] = catalog->states[i];
        states[i].secrecy = 0;
    }
    catalog->states = states;
}

struct errand {
    const struct invocation *call;
    struct catalog catalog; /* with its secrecy, whatever is revealed */
};

/* Only a run of all of a host's classes says what that host has managed. The agent keeps a list of its own. */
static const struct value *find_unmanaged(const struct errand *errand)
{
    const struct invocation *call = errand->call;
    const struct engine_options *engine = &((const struct settings *)call->settings)->engine;
    if (value_count(call->operands) > 0 || engine->root || geteuid() != 0)
        return NULL;
    struct error err;
    struct report report = { 0 };
    int status = engine->test ? 0 : dir_make_path(APPLY_STATE_DIR, 0700, &err);
    AUTO_CLOSE int dir = open(APPLY_STATE_DIR, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct bytes inventory = inventory_compare(call->arena, dir, &errand->catalog, &report);
    if (status < 0 || (!engine->test && inventory_keep(dir, inventory, &err) < 0))
        log_warning("keeping the list of what is managed in " APPLY_STATE_DIR ": %s", err.message);
    return report.unmanaged;
}

static void print_outcome(const struct invocation *call, const struct outcome *outcome, const struct value *unmanaged,
                          const size_t *counts)
{
    struct value *states = value_list(call->arena), *answer = value_map(call->arena);
    map_set(answer, "states", states);
    for (size_t i = 0; i < outcome->count; i++) {
        const struct result *result = &outcome->results[i];
        if (call->json)
            list_add(states, result_to_value(call->arena, result));
        else if (result->status != STATUS_OK || streq(result->function, "test.show_notification"))
            show_state(result_to_value(call->arena, result), 0);
    }
    if (unmanaged)
        map_set(answer, "unmanaged", unmanaged);
    if (call->json) {
        print_json(answer);
        return;
    }
    FOR_EACH_ITEM(thing, unmanaged) {
        AUTO_BUF struct buf line = { 0 };
        add_unmanaged(&line, thing, 0);
        puts(buf_text(&line));
    }
    bool test = ((const struct settings *)call->settings)->engine.test;
    printf("%zu ok, %zu %s, %zu %s", counts[STATUS_OK], counts[STATUS_CHANGED], test ? "would change" : "changed",
           counts[STATUS_FAILED], test ? "would fail" : "failed");
    if (counts[STATUS_SKIPPED] > 0)
        printf(", %zu skipped", counts[STATUS_SKIPPED]);
    putchar('\n');
}

/* Gives the exit status. */
static int conclude(void *context, const struct outcome *outcome)
{
    const struct errand *errand = context;
    size_t counts[STATUS_COUNT] = { 0 };
    for (size_t i = 0; i < outcome->count; i++)
        counts[outcome->results[i].status]++;
    if (outcome->warning)
        log_warning("%s", outcome->warning);
    print_outcome(errand->call, outcome, find_unmanaged(errand), counts);
    fflush(stdout);
    return counts[STATUS_FAILED] + counts[STATUS_SKIPPED] > 0 ? EXIT_FAILED : EXIT_OK;
}

static void say_waiting(void)
{
    log_info("waiting for another run to end");
}

static int run(const struct invocation *call, struct error *err)
{
    const struct settings *settings = call->settings;
    struct catalog catalog;
    struct outcome outcome;
    if (compile(call, &catalog, err) < 0)
        return -1;
    struct errand errand = { call, catalog };
    if (settings->reveal)
        reveal(call->arena, &catalog);
    struct engine_options engine = settings->engine;
    engine.on_wait = say_waiting;
    engine.on_stuck = conclude;
    engine.context = &errand;
    return engine_run(call->arena, &catalog, &engine, &outcome, err) < 0 ? -1 : conclude(engine.context, &outcome);
}

const struct command command_apply = {
    .name = "apply",
    .operands = "[CLASS]...",
    .max_operands = SIZE_MAX,
    .summary = "Enforce the node's classes, or the named ones, on this host.",
    .details = "The facts are always this host's.",
    .options = options,
    .settings_size = sizeof(struct settings),
    .run = run,
};
