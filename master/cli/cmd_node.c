/* reeve node */
#include "common/json.h"
#include "master/cli/table.h"
#include "master/cli/tags.h"
#include "master/cli/terminal.h"

#include <stdio.h>

enum { LABEL_WIDTH = 11 };

/* A line of 'node show'. Only the first of a kind has its label. */
PRINTF(4, 5) static void add_line(struct buf *out, const char *label, enum colour colour, const char *format, ...)
{
    AUTO_BUF struct buf text = { 0 };
    va_list args;
    va_start(args, format);
    buf_vprintf(&text, format, args);
    va_end(args);
    terminal_printf(out, COLOUR_DIM, "  %-*s", LABEL_WIDTH, label);
    terminal_add(out, colour, buf_bytes(&text));
    buf_add_char(out, '\n');
}

/* Text as it is, a list with commas, and "-" for nothing. */
static const char *plain(struct arena *arena, const struct value *value)
{
    AUTO_BUF struct buf text = { 0 };
    if (value_text(value))
        return value_text(value);
    if (value_is(value, VALUE_LIST))
        for (size_t i = 0; i < value_count(value); i++)
            buf_printf(&text, "%s%s", i ? ", " : "", plain(arena, value_at(value, i)));
    else if (value && value->type != VALUE_NULL)
        json_write(value, false, &text);
    return text.length ? arena_strdup(arena, text.data) : "-";
}

static const char *field(struct arena *arena, const struct value *map, const char *key)
{
    return plain(arena, map_get(map, key));
}

static void add_pairs(struct arena *arena, struct buf *out, const char *label, const struct value *pairs)
{
    if (value_count(pairs) == 0)
        add_line(out, label, COLOUR_NONE, "-");
    for (size_t i = 0; i < value_count(pairs); i++)
        add_line(out, i ? "" : label, COLOUR_NONE, "%s: %s", plain(arena, value_key_at(pairs, i)),
                 plain(arena, value_at(pairs, i)));
}

static void add_standing(struct arena *arena, struct buf *out, const struct value *node)
{
    const struct value *pause = map_get(node, "pause"), *run = map_get(node, "last_run"),
                       *relays = map_get(node, "relays");
    add_line(out, "agent", COLOUR_NONE, "%s, last seen %s, version %s", map_bool(node, "online") ? "online" : "offline",
             field(arena, node, "last_seen"), field(arena, node, "version"));
    for (size_t i = 0; i < value_count(relays); i++)
        add_line(out, i ? "" : "behind", COLOUR_NONE, "%s", plain(arena, value_at(relays, i)));
    if (map_int(node, "ephemeral_ms", 0))
        add_line(out, "ephemeral", COLOUR_NONE, "removed after %gs away",
                 (double)map_int(node, "ephemeral_ms", 0) / 1000);
    if (value_is(pause, VALUE_MAP))
        add_line(out, "paused", COLOUR_YELLOW, "by %s since %s, until %s: %s", field(arena, pause, "by"),
                 field(arena, pause, "since"), map_text(pause, "until") ? map_text(pause, "until") : "it is resumed",
                 field(arena, pause, "reason"));
    add_line(out, "revision", COLOUR_NONE, "%s", field(arena, node, "revision"));
    if (value_is(run, VALUE_MAP))
        add_line(out, "last run", status_colour(map_text(run, "status")), "%s, at %s, of revision %s",
                 field(arena, run, "status"), field(arena, run, "started"), field(arena, run, "revision"));
    else
        add_line(out, "last run", COLOUR_NONE, "-");
}

static void add_data(struct arena *arena, struct buf *out, const struct value *node)
{
    struct value *tags = value_list(arena);
    FOR_EACH_ITEM(tag, map_get(node, "tags"))
        list_add(tags, value_string(
                           arena, arena_printf(arena, "%s (%s)", field(arena, tag, "tag"), field(arena, tag, "from"))));
    add_line(out, "tags", COLOUR_NONE, "%s", plain(arena, tags));
    add_line(out, "classes", COLOUR_NONE, "%s", field(arena, node, "classes"));
    if (map_text(node, "problem"))
        add_line(out, "problem", COLOUR_RED, "%s", map_text(node, "problem"));
    add_pairs(arena, out, "pins", map_get(node, "pins"));
    add_pairs(arena, out, "facts", map_get(node, "facts"));
}

static void print_node(struct arena *arena, const struct value *node)
{
    AUTO_BUF struct buf out = { 0 };
    terminal_printf(&out, COLOUR_BOLD, "%s", field(arena, node, "node"));
    buf_add_char(&out, '\n');
    add_line(&out, "key", COLOUR_NONE, "%s, %s %s", field(arena, node, "fingerprint"), field(arena, node, "status"),
             field(arena, node, "since"));
    if (map_text(node, "warning"))
        add_line(&out, "warning", COLOUR_RED, "%s", map_text(node, "warning"));
    if (map_get(node, "online")) { /* of a revoked node only the key is left */
        add_standing(arena, &out, node);
        add_data(arena, &out, node);
    }
    fputs(out.data, stdout);
}

static int show(const struct invocation *call, struct error *err)
{
    struct answer answer;
    if (remote_call(call, MSG_NODE_SHOW, targeted_body(call), &answer, err) < 0)
        return -1;
    if (call->json)
        print_json(value_at(answer.items, 0));
    else
        print_node(call->arena, value_at(answer.items, 0));
    return EXIT_OK;
}

#define ONE_OPERAND(name) .operands = (name), .min_operands = 1, .max_operands = 1
#define TARGET_AND_TAGS .operands = "TARGET TAG...", .min_operands = 2, .max_operands = SIZE_MAX

const struct command command_node_show = {
    .name = "node show",
    ONE_OPERAND("NAME"),
    .summary = "Show one node: its key, tags, classes, revision, last run and main facts.",
    ONLY_REMOTE_OPTIONS,
    .run = show,
};

static int change_tags(const struct invocation *call, enum message_type type, struct error *err)
{
    struct value *body = targeted_body(call), *tags = tags_split(call->arena, call->operands, 1);
    if (value_count(tags) == 0)
        return error_set(err, "name a tag");
    map_set(body, "tags", tags);
    return print_answer(call, type, body, NULL, NO_NODES, err);
}

static int tag(const struct invocation *call, struct error *err)
{
    return change_tags(call, MSG_NODE_TAG, err);
}

static int untag(const struct invocation *call, struct error *err)
{
    return change_tags(call, MSG_NODE_UNTAG, err);
}

const struct command command_node_tag = {
    .name = "node tag",
    TARGET_AND_TAGS,
    .summary = "Give nodes more tags.",
    .details = "They come after those of the inventory and the join token.",
    ONLY_REMOTE_OPTIONS,
    .run = tag,
};

const struct command command_node_untag = {
    .name = "node untag",
    TARGET_AND_TAGS,
    .summary = "Take away tags that 'node tag' or a join token gave.",
    ONLY_REMOTE_OPTIONS,
    .run = untag,
};

static int repin(const struct invocation *call, struct error *err)
{
    return print_answer(call, MSG_NODE_REPIN, targeted_body(call), NULL, NO_NODES, err);
}

const struct command command_node_repin = {
    .name = "node repin",
    ONE_OPERAND("TARGET"),
    .summary = "Let the facts that choose a node's data levels take their present values.",
    .details = "They are pinned at a node's first pull, so that it cannot reach other data by changing them.",
    ONLY_REMOTE_OPTIONS,
    .run = repin,
};

struct remove_settings {
    struct remote_settings remote;
    bool yes;
};

static const struct option_spec remove_options[] = {
    { "yes", OPTION_FLAG, offsetof(struct remove_settings, yes), NULL, "Needed to remove more than one node." },
    REMOTE_OPTIONS,
    { 0 },
};

static int remove_nodes(const struct invocation *call, struct error *err)
{
    static const char *const columns[] = { "node", "status", "fingerprint", NULL };
    const struct remove_settings *settings = call->settings;
    struct value *body = targeted_body(call);
    map_set_bool(body, "yes", settings->yes);
    return print_answer(call, MSG_NODE_REMOVE, body, columns, NO_NODES, err);
}

const struct command command_node_remove = {
    .name = "node remove",
    ONE_OPERAND("TARGET"),
    .summary = "Remove nodes: their keys die, and their names are free again.",
    .details = "Their runs stay. A revoked node is removed by its exact name.",
    .options = remove_options,
    .settings_size = sizeof(struct remove_settings),
    .run = remove_nodes,
};
