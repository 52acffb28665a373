/* cmd_classes.c - reeve classes: the classes that the site's data gives one node. */
#include "common/log.h"
#include "common/utf8.h"
#include "master/cli/command.h"
#include "master/cli/local.h"
#include "master/data/classify.h"
#include "proto/catalog.h"

#include <inttypes.h>
#include <stdio.h>

static int run(const struct invocation *call, struct error *err)
{
    const struct node_settings *settings = call->settings;
    struct arena *arena = call->arena;
    struct local_data data;
    struct classification classification;
    if (local_data(arena, settings, &data, err) < 0 ||
        classify(arena, data.node, data.lookup, &classification, err) < 0)
        return -1;
    if (classification.chaos_seed)
        log_info("site::enable_chaos shuffled the classes with the seed %" PRId64, classification.chaos_seed);

    AUTO_BUF struct buf lines = { 0 };
    struct value *names = value_list(arena);
    FOR_EACH_ITEM(name, classification.classes) {
        const struct value *shown = name->secret && !settings->reveal ? value_string(arena, WITHHELD) : name;
        list_add(names, shown);
        utf8_add_printable(&lines, shown->string);
        buf_add_char(&lines, '\n');
    }
    if (call->json)
        print_json(names);
    else
        fputs(buf_text(&lines), stdout);
    return EXIT_OK;
}

const struct command command_classes = {
    .name = "classes",
    .summary = "List the classes of one node.",
    .details = "They come from site::all and site::tags, less site::skip. What they include is not listed.",
    .options = node_option_specs,
    .settings_size = sizeof(struct node_settings),
    .run = run,
};
