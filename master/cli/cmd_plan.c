/* cmd_plan.c - reeve plan: what a new site would change, on which nodes, and why. */
#include "common/clock.h"
#include "common/hostrange.h"
#include "common/log.h"
#include "master/cli/plan_local.h"
#include "master/cli/remote.h"
#include "master/cli/show_plan.h"
#include "master/data/scan.h"

#include <stdio.h>

#define PATIENCE MINUTES(60)
#define MAX_UPLOAD MIB(60) /* of content, which leaves the request room for the list of files */
#define SMALL_SITE MIB(8)  /* is sent whole; of a larger one, the master is first asked what it lacks */
enum { MAX_ROUNDS = 3 };   /* the master may drop a stored file between two */

struct settings {
    struct remote_settings remote;
    struct site_settings site;
    const char *against;
    bool exit_code, full;
};

static const struct option_spec options[] = {
    { "", OPTION_GROUP, offsetof(struct settings, site), .group = site_option_specs },
    { "against", OPTION_TEXT, offsetof(struct settings, against), "DIR",
      "The old site. Plan here, for the nodes that the two sites list, instead of for a master's." },
    { "exit-code", OPTION_FLAG, offsetof(struct settings, exit_code), NULL, "Exit with 1 if anything would change." },
    { "full", OPTION_FLAG, offsetof(struct settings, full), NULL, "Shorten no diff or list, and show every variant." },
    REMOTE_OPTIONS,
    { 0 },
};

static bool is_small(const struct tree *tree)
{
    size_t size = 0;
    for (size_t i = 0; i < tree->count; i++)
        size += tree->files[i].content.length;
    return size <= SMALL_SITE;
}

static struct value *list_files(struct arena *arena, const struct tree *tree, bool with_content)
{
    struct value *upload = value_list(arena);
    for (size_t i = 0; i < tree->count; i++) {
        struct value *item = value_map(arena);
        struct digest digest = tree_file_digest(&tree->files[i]);
        map_set_text(item, "path", tree->files[i].path);
        map_set_binary(item, "digest", BYTES(digest));
        map_set_bool(item, "executable", tree->files[i].executable);
        if (tree->files[i].large)
            map_set_int(item, "size", (int64_t)tree->files[i].large->size);
        else if (with_content)
            map_set_binary(item, "content", tree->files[i].content);
        list_add(upload, item);
    }
    return upload;
}

static int attach(const struct tree *tree, const struct value *missing, struct value *upload, size_t *size,
                  struct error *err)
{
    FOR_EACH_ITEM(index, missing) {
        if (index->type != VALUE_INT || (uint64_t)index->integer >= tree->count)
            return error_set(err, "the master asks for a file that the site does not have");
        const struct tree_file *file = &tree->files[index->integer];
        if ((*size += file->content.length) > MAX_UPLOAD)
            return error_set(err,
                             "with %s, the files that the master lacks come to more than %zu MiB; put them in its "
                             "own site directory, and plan without --site",
                             file->path, MAX_UPLOAD >> 20);
        map_set_binary(value_at(upload, (size_t)index->integer), "content", file->content);
    }
    return 0;
}

static int ask_master(const struct invocation *call, const struct value **records, struct error *err)
{
    const struct site_settings *site = &((const struct settings *)call->settings)->site;
    if (site->key_files || site->environment)
        return error_set(err, "a master plans with its own keys and environment; those options go with --against");
    struct value *body = targeted_body(call);
    struct tree tree = { 0 };
    map_set_int(body, "timeout", PATIENCE);
    if (site->dir) {
        if (scan_site(call->arena, site->dir, &tree, err) < 0)
            return -1;
        AUTO_FREE char *path = realpath(site->dir, NULL);
        map_set_text(body, "site", path); /* for the audit log */
        map_set(body, "files", list_files(call->arena, &tree, is_small(&tree)));
    }
    size_t size = 0;
    for (int round = 0; round < MAX_ROUNDS; round++) {
        struct answer answer;
        map_set_bool(body, "only_check", round == 0 && !is_small(&tree));
        if (remote_call(call, MSG_PLAN, body, &answer, err) < 0)
            return -1;
        const struct value *missing = map_get(value_at(answer.items, 0), "missing");
        if (!missing) {
            *records = answer.items;
            return 0;
        }
        if (attach(&tree, missing, map_get(body, "files"), &size, err) < 0)
            return -1;
    }
    return error_set(err, "the master's stored files keep changing; try again");
}

static void warn(const struct plan_answer *answer, bool local)
{
    AUTO_BUF struct buf names = { 0 };
    hostrange_fold(answer->without_facts, &names);
    if (names.length > 0 && local)
        log_info("using this host's facts for %.1000s; give theirs in facts/NAME.json or facts/default.json",
                 names.data);
    else if (names.length > 0)
        log_warning("never reported facts, so planned with the site's samples, if any: %.1000s", names.data);
    if (answer->refused)
        log_warning("a master would refuse the new site: %s", answer->refused);
}

static int run(const struct invocation *call, struct error *err)
{
    const struct settings *settings = call->settings;
    const char *target = value_text(value_at(call->operands, 0));
    const struct value *records = NULL;
    struct plan_answer answer;
    if ((settings->against && !*settings->against) || (settings->site.dir && !*settings->site.dir))
        return error_set(err, "the name of a site's directory is empty");
    if ((settings->against ? plan_locally(call->arena, &settings->site, settings->against, target, &records, err)
                           : ask_master(call, &records, err)) < 0 ||
        plan_answer_read(call->arena, records, &answer, err) < 0)
        return -1;
    if (call->json)
        plan_answer_print_json(&answer);
    else
        show_plan(&answer, settings->full);
    fflush(stdout);
    warn(&answer, settings->against);

    if (answer.broken > 0 || answer.refused)
        return settings->against ? EXIT_USAGE : EXIT_FAILED;
    if (settings->exit_code && answer.changing > 0)
        return EXIT_FAILED;
    return answer.still_broken > 0 ? EXIT_NO_RESULT : EXIT_OK;
}

const struct command command_plan = {
    .name = "plan",
    .operands = "[TARGET]",
    .max_operands = 1,
    .summary = "Show what a new site would change, on which nodes, and why.",
    .details = "It touches no node. Without --against, the old side is the revision that each node of the master is\n"
               "assigned. Without --site, the new side is the master's own directory as it is now.",
    .options = options,
    .settings_size = sizeof(struct settings),
    .run = run,
};
