/* cmd_render.c - reeve render: one template, rendered as a file of a class would be. */
#include "common/fileio.h"
#include "common/json.h"
#include "common/yaml.h"
#include "master/cli/command.h"
#include "master/cli/local.h"
#include "master/compile/compile.h"

#include <stdio.h>

#define MAX_INPUT_BYTES MIB(64)

struct settings {
    struct node_settings node;
    const char *context;
};

static const struct option_spec options[] = {
    { "", OPTION_GROUP, offsetof(struct settings, node), .group = node_option_specs },
    { "context", OPTION_TEXT, offsetof(struct settings, context), "FILE",
      "Variables for the template: a map in JSON, or in YAML if the name ends in .yaml or .yml." },
    { 0 },
};

static int read_context(struct arena *arena, const char *path, const struct value **out, struct error *err)
{
    AUTO_BUF struct buf text = { 0 };
    struct value *context;
    if (file_read(AT_FDCWD, path, MAX_INPUT_BYTES, &text, err) < 0)
        return -1;
    bool yaml = ends_with(path, ".yaml") || ends_with(path, ".yml");
    if ((yaml ? yaml_read(arena, buf_bytes(&text), path, YAML_SALT, &context, err)
              : json_read(arena, buf_bytes(&text), path, &context, err)) < 0)
        return -1;
    if (context->type != VALUE_MAP && context->type != VALUE_NULL)
        return error_at(err, context->pos, "the context must be a map, not %s", value_type_name(context->type));
    *out = value_freeze(context);
    return 0;
}

static int choose_node(struct arena *arena, const struct site *site, struct node_settings settings,
                       const struct value *context, struct node_input *out, struct error *err)
{
    bool named = settings.name || settings.facts_file;
    settings.name = settings.name ? settings.name : "localhost";
    if (named)
        return local_node(arena, site, &settings, out, err);
    const struct value *grains = map_get(context, "grains");
    *out = (struct node_input){ settings.name, value_is(grains, VALUE_MAP) ? grains : NULL };
    return 0;
}

static void add_without_secrets(const struct text *text, struct buf *out)
{
    for (size_t i = 0; i < text->span_count; i++) {
        const struct text_span *span = &text->spans[i];
        size_t end = i + 1 < text->span_count ? span[1].offset : text->bytes.length;
        if (!span->secret)
            buf_add(out, text->bytes.data + span->offset, end - span->offset);
        else if (i == 0 || !span[-1].secret)
            buf_add_text(out, WITHHELD);
    }
}

static int run(const struct invocation *call, struct error *err)
{
    const struct settings *settings = call->settings;
    struct arena *arena = call->arena;
    const char *file = value_text(value_at(call->operands, 0));
    AUTO_BUF struct buf source = { 0 };
    const struct value *context = NULL;
    const struct site *site;
    struct compile_request request = { 0 };
    struct text text;
    if (file_read(AT_FDCWD, file, MAX_INPUT_BYTES, &source, err) < 0 ||
        (settings->context && read_context(arena, settings->context, &context, err) < 0) ||
        local_site(arena, &settings->node.site, &site, err) < 0 ||
        choose_node(arena, site, settings->node, context, &request.node, err) < 0 ||
        compile_text(compiler_new(arena, site), arena, &request, file, buf_bytes(&source), context, &text, err) < 0)
        return -1;

    AUTO_BUF struct buf censored = { 0 };
    if (!settings->node.reveal && text_is_secret(&text, 0, text.bytes.length)) {
        add_without_secrets(&text, &censored);
        text.bytes = buf_bytes(&censored);
    }
    if (call->json)
        print_json(value_bytes(arena, text.bytes));
    else
        fwrite(text.bytes.data, 1, text.bytes.length, stdout);
    return EXIT_OK;
}

const struct command command_render = {
    .name = "render",
    .operands = "FILE",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Render a Jinja template and print the text.",
    .details = "Without --node it sees the data of a node called localhost, whose facts are the context's grains.",
    .options = options,
    .settings_size = sizeof(struct settings),
    .run = run,
};
