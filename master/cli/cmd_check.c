/* cmd_check.c - reeve check: every error of a site, and what looks like one. */
#include "agent/facts.h"
#include "common/hostrange.h"
#include "common/log.h"
#include "master/cli/command.h"
#include "master/cli/local.h"
#include "master/compile/check.h"
#include "master/data/scan.h"

#include <stdio.h>

struct settings {
    struct site_settings site;
    bool strict;
};

static const struct option_spec options[] = {
    { "", OPTION_GROUP, offsetof(struct settings, site), .group = site_option_specs },
    { "strict", OPTION_FLAG, offsetof(struct settings, strict), NULL, "Fail on warnings too." },
    { 0 },
};

/* A host range, and after it the glob or tag of each stand-in. */
static const char *folded(struct arena *arena, const struct value *nodes)
{
    AUTO_BUF struct buf text = { 0 };
    struct value *names = value_list(arena);
    FOR_EACH_ENTRY(label, yes, nodes)
        if (node_name_valid(label->string.data))
            list_add(names, label);
    hostrange_fold(names, &text);
    FOR_EACH_ENTRY(label, yes, nodes)
        if (!node_name_valid(label->string.data))
            buf_printf(&text, "%s%s", text.length ? "," : "", label->string.data);
    return arena_strdup(arena, buf_text(&text));
}

static struct value *describe(struct arena *arena, const struct finding *finding)
{
    struct value *item = value_map(arena);
    map_set_text(item, "file", *finding->pos.file ? finding->pos.file : NULL);
    map_set(item, "line", finding->pos.line ? value_int(arena, finding->pos.line) : value_null(arena));
    map_set(item, "column", finding->pos.column ? value_int(arena, finding->pos.column) : value_null(arena));
    map_set_text(item, "message", finding->message);
    map_set_text(item, "notes", finding->notes + (*finding->notes == '\n'));
    map_set_text(item, "nodes", value_count(finding->nodes) ? folded(arena, finding->nodes) : NULL);
    return item;
}

static void log_finding(struct arena *arena, const struct finding *finding)
{
    AUTO_BUF struct buf text = { 0 };
    struct error head;
    error_fill(&head, ERROR_OTHER, finding->pos, "%s", finding->message);
    error_format(&head, &text);
    buf_add_text(&text, finding->notes);
    if (value_count(finding->nodes) > 0)
        buf_printf(&text, "\n  nodes: %s", folded(arena, finding->nodes));
    log_info("%s: %s", finding->warning ? "warning" : "error", buf_text(&text));
}

static const char *counted(struct arena *arena, size_t count, const char *noun)
{
    return arena_printf(arena, "%zu %s%s", count, noun, count == 1 ? "" : "s");
}

static int report(const struct invocation *call, struct findings *findings, size_t nodes)
{
    struct arena *arena = call->arena;
    struct value *answer = value_map(arena), *errors = value_list(arena), *warnings = value_list(arena);
    findings_sort(findings);
    for (size_t i = 0; i < findings->count; i++) {
        list_add(findings->items[i]->warning ? warnings : errors, describe(arena, findings->items[i]));
        if (!call->json)
            log_finding(arena, findings->items[i]);
    }
    map_set_int(answer, "nodes", (int64_t)nodes);
    map_set(answer, "errors", errors);
    map_set(answer, "warnings", warnings);
    if (call->json)
        print_json(answer);
    else
        printf("%s checked: %s, %s\n", counted(arena, nodes, "node"), counted(arena, value_count(errors), "error"),
               counted(arena, value_count(warnings), "warning"));
    bool strict = ((const struct settings *)call->settings)->strict;
    return value_count(errors) > 0 || (strict && value_count(warnings) > 0) ? EXIT_USAGE : EXIT_OK;
}

/* A hook that names the wrong directory must not pass. */
static int check_is_site(const struct tree *tree, const char *dir, struct error *err)
{
    if (tree_below(tree, TREE_LIBRARY).count < tree->count)
        return 0;
    return error_set(err, "%s is not a site: it has no hiera.yaml, inventory, data or classes", dir);
}

static int run(const struct invocation *call, struct error *err)
{
    const struct site_settings *settings = &((const struct settings *)call->settings)->site;
    struct findings *findings = findings_new(call->arena);
    struct site_options site_options = { settings->dir, settings->key_files, settings->environment,
                                         .keys_optional = true, .sink = &findings->sink };
    struct tree tree;
    const struct site *site;
    struct value *facts = NULL;
    if (!settings->dir || !*settings->dir)
        return error_set(err, "name the site's directory with --site DIR");
    if (scan_site(call->arena, settings->dir, &tree, err) < 0 || check_is_site(&tree, settings->dir, err) < 0 ||
        site_open(call->arena, &tree, &site_options, &site, err) < 0) {
        tolerate(&findings->sink, err);
        return report(call, findings, 0);
    }
    if (!map_get(site_samples(site), "default") && findings->count == 0) {
        log_info("nodes without a file in facts/ get this host's facts; facts/default.json gives them others");
        if (facts_gather(call->arena, NULL, &facts, err) < 0)
            return -1;
    }
    return report(call, findings, check_site(site, facts ? value_freeze(facts) : NULL, findings));
}

const struct command command_check = {
    .name = "check",
    .summary = "Parse a site, compile its nodes and report every error.",
    .details = "It needs no private key: without one, an encrypted value counts as some secret text.",
    .options = options,
    .settings_size = sizeof(struct settings),
    .run = run,
};
