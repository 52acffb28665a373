/* cmd_facts.c - reeve facts: what this host would report. */
#include "agent/facts.h"
#include "common/json.h"
#include "common/log.h"
#include "master/cli/command.h"
#include "states/args.h"

struct settings {
    const char *root;
};

static const struct option_spec options[] = {
    { "root", OPTION_TEXT, offsetof(struct settings, root), "DIR", "Read files such as os-release below DIR." },
    { 0 },
};

static const struct value *find_fact(struct arena *arena, const struct value *fact, const char *path)
{
    for (char *rest = arena_strdup(arena, path); fact && rest;) {
        if (map_get(fact, rest)) /* the name of an interface may hold a dot */
            return map_get(fact, rest);
        char *key = strsep(&rest, "."), *end;
        size_t index = strtoul(key, &end, 10);
        fact = value_is(fact, VALUE_LIST) && *key && !*end ? value_at(fact, index) : map_get(fact, key);
    }
    return fact;
}

/* One line for each leaf, after the rest of its path. */
static void add_lines(struct arena *arena, const char *path, const struct value *fact, struct buf *out)
{
    if (!value_is_container(fact)) {
        buf_printf(out, "%s%s", path, *path ? ": " : "");
        if (value_is(fact, VALUE_STRING))
            buf_add_text(out, value_text(fact));
        else
            json_write(fact, false, out);
        buf_add_char(out, '\n');
    }
    for (size_t i = 0; i < value_count(fact); i++) {
        const char *key =
            value_is(fact, VALUE_MAP) ? arg_text(arena, value_key_at(fact, i)) : arena_printf(arena, "%zu", i);
        add_lines(arena, arena_printf(arena, "%s%s%s", path, *path ? "." : "", key ? key : "?"), value_at(fact, i),
                  out);
    }
}

static int run(const struct invocation *call, struct error *err)
{
    const struct settings *settings = call->settings;
    struct value *facts;
    if (facts_gather(call->arena, settings->root, &facts, err) < 0)
        return -1;
    const char *path = value_text(value_at(call->operands, 0));
    const struct value *fact = path ? find_fact(call->arena, facts, path) : facts;
    if (!fact) {
        error_set(err, "this host has no fact '%s'", path);
        log_error(err);
        return EXIT_FAILED;
    }
    if (call->json) {
        print_json(fact);
        return EXIT_OK;
    }
    AUTO_BUF struct buf lines = { 0 };
    add_lines(call->arena, "", fact, &lines);
    print_escaped(&lines);
    return EXIT_OK;
}

const struct command command_facts = {
    .name = "facts",
    .operands = "[PATH]",
    .max_operands = 1,
    .summary = "Print this host's facts, or those under a path such as os.family.",
    .options = options,
    .settings_size = sizeof(struct settings),
    .run = run,
};
