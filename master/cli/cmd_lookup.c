/* cmd_lookup.c - reeve lookup: the value of one key for one node, and where it came from. */
#include "common/log.h"
#include "common/suggest.h"
#include "common/yaml.h"
#include "master/cli/command.h"
#include "master/cli/local.h"
#include "master/compile/manual.h"
#include "master/data/lookup.h"
#include "master/data/settle.h"
#include "proto/catalog.h"

struct settings {
    struct node_settings node;
    const char *merge;
    bool explain;
};

static const struct option_spec options[] = {
    { "", OPTION_GROUP, offsetof(struct settings, node), .group = node_option_specs },
    { "merge", OPTION_TEXT, offsetof(struct settings, merge), "HOW",
      "first, unique, hash or deep, instead of what lookup_options say." },
    { "explain", OPTION_FLAG, offsetof(struct settings, explain), NULL,
      "Show each file that was tried, and where each part of the value is written." },
    { 0 },
};

static struct value *withheld_at(struct arena *arena, const char *text, struct pos pos)
{
    struct value *notice = value_string(arena, text);
    notice->pos = pos;
    return notice;
}

static const struct value *without_secrets(struct arena *arena, const struct value *value)
{
    if (value->sensitive || (value->secret && !value_is_container(value)))
        return withheld_at(arena, WITHHELD, value->pos);
    if (!value->secret)
        return value;
    struct value *copy = value->type == VALUE_MAP ? value_map(arena) : value_list(arena);
    for (size_t i = 0; i < value_count(value); i++) {
        const struct value *key = value_key_at(value, i), *item = without_secrets(arena, value_at(value, i));
        if (key && key->secret)
            key = withheld_at(arena, arena_printf(arena, WITHHELD " %zu", i + 1), key->pos);
        if (key)
            map_put(copy, key, item);
        else
            list_add(copy, item);
    }
    return copy;
}

static const char *place_of(struct arena *arena, struct pos pos)
{
    return !pos.file ? NULL : pos.line ? arena_printf(arena, "%s:%u", pos.file, pos.line) : pos.file;
}

static void add_try(struct arena *arena, struct value *tries, const char *path, const char *outcome,
                    const struct value *found)
{
    struct value *entry = value_map(arena);
    map_set_text(entry, "file", path);
    if (found && found->pos.line)
        map_set_int(entry, "line", found->pos.line);
    map_set_text(entry, "outcome", outcome);
    list_add(tries, entry);
}

/* [{name, files: [{file, line, outcome}]}] */
static struct value *explain_levels(struct arena *arena, const struct route *route)
{
    struct value *levels = value_list(arena);
    bool answered = false;
    for (const struct layer *layer = route->layers; layer < route->layers + route->layer_count; layer++) {
        struct value *level = value_map(arena), *tries = value_list(arena);
        for (size_t i = 0; i < layer->count; i++) {
            const struct source *source = &layer->sources[i];
            const struct value *found = map_find(source->data, route->root);
            const char *outcome = !source->data ? "no such file"
                                  : !found      ? "no such key"
                                  : answered    ? "overridden"
                                                : "found";
            add_try(arena, tries, source->path, outcome, found);
            answered |= found && route->strategy.kind == MERGE_FIRST;
        }
        FOR_EACH_ITEM(glob, layer->unmatched)
            add_try(arena, tries, value_text(glob), "no such file", NULL);
        map_set_text(level, "name", layer->level->name);
        map_set(level, "files", tries);
        list_add(levels, level);
    }
    return levels;
}

/* Adds {path, file, line} to parts for each leaf. */
static void explain_parts(struct arena *arena, const struct value *value, const struct value *path, struct value *parts)
{
    for (size_t i = 0; i < value_count(value); i++) {
        struct value *longer = shallow_copy(arena, path);
        list_add(longer, value->type == VALUE_MAP ? value_key_at(value, i) : value_int(arena, (int64_t)i));
        explain_parts(arena, value_at(value, i), longer, parts);
    }
    if (value_count(value) > 0)
        return;
    struct value *part = value_map(arena);
    map_set(part, "path", path);
    map_set_text(part, "file", value->pos.file);
    if (value->pos.line)
        map_set_int(part, "line", value->pos.line);
    list_add(parts, part);
}

static void print_explanation_json(struct arena *arena, const struct route *route, const struct value *value)
{
    struct value *explanation = value_map(arena), *parts = value_list(arena);
    map_set_text(explanation, "merge", merge_name(route->strategy.kind));
    map_set(explanation, "levels", explain_levels(arena, route));
    if (value) {
        explain_parts(arena, value, value_list(arena), parts);
        map_set(explanation, "value", value);
    }
    map_set(explanation, "parts", parts);
    print_json(explanation);
}

static void add_route(struct arena *arena, const struct route *route, struct buf *out)
{
    const char *declared = place_of(arena, route->strategy.pos);
    buf_printf(out, "# %s, with the merge '%s'%s%s\n", value_text(route->root), merge_name(route->strategy.kind),
               declared ? " from " : "", declared ? declared : "");
    if (route->conversion)
        buf_printf(out, "# converted as %s says\n", place_of(arena, route->conversion->pos));
    const struct value *levels = explain_levels(arena, route);
    FOR_EACH_ITEM(level, levels) {
        const struct value *tries = map_get(level, "files");
        buf_printf(out, "#   %s%s\n", map_text(level, "name"), value_count(tries) ? "" : ": no file to try");
        FOR_EACH_ITEM(entry, tries) {
            struct pos pos = { map_text(entry, "file"), (uint32_t)map_int(entry, "line", 0) };
            buf_printf(out, "#     %-12s  %s\n", map_text(entry, "outcome"), place_of(arena, pos));
        }
    }
}

static void print_text(struct arena *arena, const struct route *route, const struct value *value)
{
    AUTO_BUF struct buf text = { 0 };
    if (route)
        add_route(arena, route, &text);
    if (value)
        yaml_write(value, route != NULL, &text);
    print_escaped(&text);
}

static int report_missing(struct lookup *lookup, const struct node *node, const char *key, struct error *err)
{
    struct suggestion suggestion = { .word = key };
    const struct value *keys = lookup_pillar_keys(lookup);
    FOR_EACH_ENTRY(known, nothing, keys)
        if (value_text(known) && !strchr(key, '.'))
            suggest_offer(&suggestion, value_text(known));
    error_set(err, "%s has no key '%s'%s", node->name, key, suggest_hint(&suggestion));
    log_error(err);
    return EXIT_FAILED;
}

static int run(const struct invocation *call, struct error *err)
{
    const struct settings *settings = call->settings;
    struct arena *arena = call->arena;
    const char *key = value_text(value_at(call->operands, 0));
    enum merge merge = MERGE_DEFAULT;
    if (settings->merge && merge_parse(settings->merge, &merge, err) < 0)
        return error_wrap(err, "--merge %s", settings->merge);
    struct local_data data;
    if (local_data(arena, &settings->node, &data, err) < 0)
        return -1;
    struct route route;
    const struct value *value;
    if (lookup_route(data.lookup, key, merge, &route, err) < 0 || lookup_key(data.lookup, key, merge, &value, err) < 0)
        return error_wrap(err, "%s", key);

    if (value && !settings->node.reveal)
        value = manual_key_is_sensitive(arena, files_new(arena, data.site), value_text(route.root))
                    ? withheld_at(arena, WITHHELD, value->pos)
                    : without_secrets(arena, value);
    if (!call->json)
        print_text(arena, settings->explain ? &route : NULL, value);
    else if (settings->explain)
        print_explanation_json(arena, &route, value);
    else if (value)
        print_json(value);
    return value ? EXIT_OK : report_missing(data.lookup, data.node, key, err);
}

const struct command command_lookup = {
    .name = "lookup",
    .operands = "KEY",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Print the value that the site's data gives a key, for one node.",
    .details = "KEY may lead into the value, as in users.0.name. The exit status is 1 if it is not found.",
    .options = options,
    .settings_size = sizeof(struct settings),
    .run = run,
};
