/* cmd_compile.c - reeve compile: the states of one node, and where they came from. */
#include "common/json.h"
#include "common/suggest.h"
#include "common/utf8.h"
#include "master/cli/command.h"
#include "master/cli/local.h"
#include "master/compile/compile.h"
#include "pki/encoding.h"
#include "states/module.h"

#define MAX_SHOWN_CONTENT KIB(256)
enum { MAX_SHOWN_VALUE = 100 }; /* bytes of a value that was read */

struct settings {
    struct node_settings node;
    struct value *classes;
    bool low;
    const char *explain;
};

static const struct option_spec options[] = {
    { "", OPTION_GROUP, offsetof(struct settings, node), .group = node_option_specs },
    { "class", OPTION_TEXTS, offsetof(struct settings, classes), "CLASS",
      "Compile this class instead of the node's own. May be repeated." },
    { "low", OPTION_FLAG, offsetof(struct settings, low), NULL,
      "Stop at Salt's low state: check no arguments and render no files." },
    { "explain", OPTION_TEXT, offsetof(struct settings, explain), "STATE",
      "Show only the states with this id or name, and the facts and data that made them." },
    { 0 },
};

static struct value *describe_content(struct arena *arena, const struct content *content, bool withheld)
{
    struct value *item = value_map(arena);
    if (*content->name)
        map_set_text(item, "name", content->name);
    if (withheld) {
        map_set_text(item, "text", WITHHELD);
        return item;
    }
    AUTO_BUF struct buf digest = { 0 };
    hex_encode(BYTES(content->digest), &digest);
    map_set_int(item, "size", (int64_t)content->size);
    map_set_text(item, "digest", buf_text(&digest));
    struct bytes bytes = { content->data, content->size };
    if (bytes.length <= MAX_SHOWN_CONTENT && !memchr(bytes.data, 0, bytes.length) && utf8_valid(bytes))
        map_set(item, "text", value_bytes(arena, bytes));
    return item;
}

static struct value *describe_reads(struct arena *arena, const struct value *reads, bool reveal)
{
    struct value *copy = value_list(arena);
    FOR_EACH_ITEM(read, reads) {
        struct value *item = value_map(arena);
        FOR_EACH_ENTRY(key, field, read)
            map_put(item, key, value_has_secret(field) && !reveal ? value_string(arena, WITHHELD) : field);
        list_add(copy, item);
    }
    return copy;
}

static bool is_always_withheld(const struct state *state, const struct value *key)
{
    const struct state_type *type = state_type_find(state->function);
    const struct arg_spec *spec = type ? args_find(type->args, value_text(key)) : NULL;
    return spec && (spec->flags & ARG_WITHHELD);
}

/* Salt's low state has no order or name among its arguments, so there they stand beside them. */
static void describe_arguments(struct arena *arena, const struct state *state, bool low, bool reveal,
                               struct value *item)
{
    struct value *args = value_map(arena);
    bool withheld = state->secrecy && !reveal;
    map_set(item, "args", args);
    FOR_EACH_ENTRY(key, value, state->args) {
        bool hidden_key = withheld && key->secret;
        bool beside = low && !hidden_key && (streq(value_text(key), "order") || streq(value_text(key), "name"));
        bool hidden = withheld || (!reveal && is_always_withheld(state, key));
        map_set(beside ? item : args, hidden_key ? WITHHELD : value_text(key),
                hidden ? value_string(arena, WITHHELD) : value);
    }
}

static struct value *describe(struct arena *arena, const struct settings *settings, const struct state *state,
                              const struct origin *origin)
{
    bool reveal = settings->node.reveal, withheld = state->secrecy && !reveal;
    struct value *item = value_map(arena);
    map_set_text(item, "id", reveal ? state->id : state_shown_id(state));
    map_set_text(item, "class", state->class_name);
    /* The low state's functions are unchecked text, which a secret may have reached. */
    map_set_text(item, "function", withheld && !state_type_find(state->function) ? WITHHELD : state->function);
    map_set_text(item, "name", reveal ? state->name : state_shown_name(state));
    describe_arguments(arena, state, settings->low, reveal, item);
    map_set_text(item, "file", state->pos.file);
    map_set_int(item, "line", state->pos.line);
    if (origin->source) {
        bool hidden = value_has_secret(origin->source) && !reveal;
        struct value *contents = value_list(arena);
        for (size_t i = 0; i < state->content_count; i++)
            list_add(contents, describe_content(arena, &state->contents[i], withheld));
        map_set(item, "source", hidden ? value_string(arena, WITHHELD) : origin->source);
        map_set(item, "contents", contents);
    }
    if (settings->explain) {
        map_set(item, "class_reads", describe_reads(arena, origin->class_reads, reveal));
        map_set(item, "content_reads", describe_reads(arena, origin->content_reads, reveal));
    }
    return item;
}

static void add_content(const struct value *source, const struct value *content, struct buf *out)
{
    buf_add_text(out, "    # content from ");
    if (value_text(source))
        buf_add_text(out, value_text(source));
    else
        json_write(source, false, out);
    if (map_text(content, "name"))
        buf_printf(out, ", %s", map_text(content, "name"));
    if (map_get(content, "size"))
        buf_printf(out, ", %lld bytes", (long long)map_int(content, "size", 0));
    buf_add_char(out, '\n');
    for (const char *line = map_text(content, "text"), *end; line && *line; line = end + (*end == '\n')) {
        end = strchrnul(line, '\n');
        buf_printf(out, "    # | %.*s\n", (int)(end - line), line);
    }
}

static void add_reads(const char *title, const struct value *reads, struct buf *out)
{
    if (value_count(reads) > 0)
        buf_printf(out, "    # %s\n", title);
    FOR_EACH_ITEM(read, reads) {
        AUTO_BUF struct buf value = { 0 };
        if (map_get(read, "value"))
            json_write(map_get(read, "value"), false, &value);
        buf_printf(out, "    #   %s %s%.*s%s", map_text(read, "query"), value.length ? "= " : "is not set",
                   MAX_SHOWN_VALUE, buf_text(&value), value.length > MAX_SHOWN_VALUE ? "..." : "");
        if (map_text(read, "file"))
            buf_printf(out, "  (%s:%lld)", map_text(read, "file"), (long long)map_int(read, "line", 0));
        buf_add_char(out, '\n');
    }
}

static void add_argument(const char *name, const struct value *value, struct buf *out)
{
    buf_printf(out, "    - %s: ", name);
    json_write(value, false, out);
    buf_add_char(out, '\n');
}

static void print_state(const struct value *state)
{
    AUTO_BUF struct buf text = { 0 };
    buf_printf(&text, "%s:  # %s, %s:%lld\n  %s:\n", map_text(state, "id"), map_text(state, "class"),
               map_text(state, "file"), (long long)map_int(state, "line", 0), map_text(state, "function"));
    if (!streq(map_text(state, "name"), map_text(state, "id")))
        add_argument("name", map_get(state, "name"), &text);
    FOR_EACH_ENTRY(key, value, map_get(state, "args"))
        add_argument(value_text(key), value, &text);
    if (map_get(state, "order"))
        add_argument("order", map_get(state, "order"), &text);
    FOR_EACH_ITEM(content, map_get(state, "contents"))
        add_content(map_get(state, "source"), content, &text);
    add_reads("its class read:", map_get(state, "class_reads"), &text);
    add_reads("its content read:", map_get(state, "content_reads"), &text);
    buf_add_char(&text, '\n');
    print_escaped(&text);
}

static int no_such_state(const struct settings *settings, const struct catalog *catalog, struct error *err)
{
    struct suggestion near = { .word = settings->explain };
    for (size_t i = 0; i < catalog->state_count; i++) {
        suggest_offer(&near, state_shown_id(&catalog->states[i]));
        suggest_offer(&near, state_shown_name(&catalog->states[i]));
    }
    return error_set(err, "no state of %s has the id or name '%s'%s", settings->node.name, settings->explain,
                     suggest_hint(&near));
}

static int run(const struct invocation *call, struct error *err)
{
    const struct settings *settings = call->settings;
    struct arena *arena = call->arena;
    const struct site *site;
    struct compile_request request = { .classes = settings->classes, .low = settings->low };
    struct catalog catalog;
    const struct origin *origins;
    if (local_site(arena, &settings->node.site, &site, err) < 0 ||
        local_node(arena, site, &settings->node, &request.node, err) < 0 ||
        compile_with_origins(compiler_new(arena, site), arena, &request, &catalog, &origins, err) < 0)
        return -1;

    struct value *states = value_list(arena), *answer = value_map(arena);
    for (size_t i = 0; i < catalog.state_count; i++) {
        const struct state *state = &catalog.states[i];
        if (!settings->explain || streq(state->id, settings->explain) || streq(state->name, settings->explain))
            list_add(states, describe(arena, settings, state, &origins[i]));
    }
    if (settings->explain && value_count(states) == 0)
        return no_such_state(settings, &catalog, err);
    map_set(answer, "states", states);
    if (call->json)
        print_json(answer);
    else
        FOR_EACH_ITEM(state, states)
            print_state(state);
    return EXIT_OK;
}

const struct command command_compile = {
    .name = "compile",
    .summary = "Compile the classes of one node and print its states.",
    .details = "A state that a secret reached shows no arguments or content without --reveal.",
    .options = options,
    .settings_size = sizeof(struct settings),
    .run = run,
};
