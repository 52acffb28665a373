/* cmd_doc.c - reeve doc: classes and state functions, from the declarations that the compiler checks. */
#include "common/suggest.h"
#include "master/cli/columns.h"
#include "master/cli/command.h"
#include "master/compile/manual.h"
#include "master/data/scan.h"
#include "states/bind.h"
#include "states/requisite.h"
#include "states/runas.h"

#include <stdio.h>

enum { LINE_WIDTH = 100 };

struct settings {
    const char *site;
};

static const struct option_spec options[] = {
    { "site", OPTION_TEXT, offsetof(struct settings, site), "DIR", "A site whose classes to add to the library's." },
    { 0 },
};

/* The first sentence of the first paragraph, on one line. */
static const char *summary_of(struct arena *arena, const char *comment)
{
    AUTO_BUF struct buf line = { 0 };
    for (const char *c = comment; *c && !starts_with(c, "\n\n"); c++) {
        bool blank = *c == ' ' || *c == '\n';
        if (blank && ends_with(buf_text(&line), "."))
            break;
        if (!blank || !ends_with(buf_text(&line), " "))
            buf_add_char(&line, (char)(blank ? ' ' : *c));
    }
    return arena_strdup(arena, buf_text(&line));
}

static struct value *heading(struct arena *arena, const char *name, const char *summary)
{
    struct value *item = value_map(arena);
    map_set_text(item, "name", name);
    map_set_text(item, "summary", summary);
    return item;
}

/* A parameter or an argument. All but the name may be NULL. */
static struct value *field(struct arena *arena, const char *name, const char *type, const char *fallback, bool required,
                           const char *description)
{
    struct value *item = value_map(arena);
    map_set_text(item, "name", name);
    map_set_text(item, "type", type);
    map_set_text(item, "default", fallback);
    map_set_bool(item, "required", required);
    map_set_text(item, "description", description);
    return item;
}

static struct value *describe_class(struct arena *arena, const struct manual *manual)
{
    struct value *page = heading(arena, manual->name, summary_of(arena, manual->comment)), *params = value_list(arena);
    for (size_t i = 0; i < manual->param_count; i++) {
        const struct template_param *param = &manual->params[i];
        list_add(params, field(arena, param->name, param->type ? param->type : "Any", param->default_text,
                               !param->default_text && !param_is_unsupported(param), param->doc));
    }
    map_set_text(page, "kind", "class");
    map_set_text(page, "file", manual->file->path);
    map_set_text(page, "description", manual->comment);
    map_set(page, "parameters", params);
    return page;
}

static const char *type_of(struct arena *arena, const struct arg_spec *spec)
{
    const char *one = spec->choices ? arena_printf(arena, "one of %s", spec->choices) : arg_expected(spec->type);
    return one && spec->flags & ARG_LIST ? arena_printf(arena, "%s, or a list of them", one) : one;
}

static void add_arguments(struct arena *arena, const struct arg_spec *spec, struct value *taken, struct value *refused)
{
    for (; spec->name; spec++) {
        bool name = streq(spec->name, "name");
        const char *flag = spec->type != ARG_FLAG ? NULL : spec->flags & ARG_DEFAULT_ON ? "true" : "false";
        if (spec->group)
            add_arguments(arena, spec->group, taken, refused);
        else if (spec->type == ARG_REFUSED)
            map_set_text(refused, spec->name, spec->help);
        else
            list_add(taken, field(arena, spec->name, type_of(arena, spec), name ? "the state's id" : flag,
                                  !name && spec->flags & ARG_REQUIRED, spec->help));
    }
}

static struct value *describe_function(struct arena *arena, const struct state_type *type)
{
    struct value *page = heading(arena, type->function, type->summary), *refused = value_map(arena);
    struct value *arguments = value_list(arena), *global = value_list(arena), *names = value_list(arena);
    add_arguments(arena, type->args, arguments, refused);
    add_arguments(arena, runas_args_of(type), arguments, refused);
    for (const struct arg_spec *spec = control_args; spec->name; spec++)
        if (spec->type == ARG_REFUSED)
            map_set_text(refused, spec->name, spec->help);
        else if (!args_find(type->args, spec->name))
            list_add(global, value_string(arena, spec->name));
    list_add(global, value_string(arena, "retry"));
    list_add(global, value_string(arena, "order"));
    list_add(global, value_string(arena, "names"));
    for (const struct requisite *requisite = requisites; requisite->name; requisite++)
        list_add(names, value_string(arena, requisite->name));
    map_set_text(page, "kind", "function");
    map_set_text(page, "description", type->summary);
    map_set(page, "parameters", arguments);
    map_set(page, "unsupported", refused);
    map_set(page, "global_arguments", global);
    map_set(page, "requisites", names);
    return page;
}

static void add_field(const struct value *item, struct buf *out)
{
    buf_printf(out, "  %s", map_text(item, "name"));
    if (map_text(item, "type"))
        buf_printf(out, ": %s", map_text(item, "type"));
    if (map_text(item, "default"))
        buf_printf(out, " (default: %s)", map_text(item, "default"));
    buf_add_text(out, map_bool(item, "required") ? " (required)\n" : "\n");
    if (map_text(item, "description"))
        buf_printf(out, "      %s\n", map_text(item, "description"));
}

static void add_words(const char *title, const struct value *words, struct buf *out)
{
    size_t column = LINE_WIDTH;
    FOR_EACH_ITEM(word, words) {
        if (word_index == 0)
            buf_printf(out, "\n%s:", title);
        if (column + word->string.length >= LINE_WIDTH) {
            buf_add_text(out, "\n ");
            column = 1;
        }
        buf_printf(out, " %s%s", value_text(word), word_index + 1 < value_count(words) ? "," : "\n");
        column += word->string.length + 2;
    }
}

static void print_page(const struct value *page)
{
    AUTO_BUF struct buf text = { 0 };
    const char *file = map_text(page, "file"), *description = map_text(page, "description");
    buf_printf(&text, "%s%s%s\n", map_text(page, "name"), file ? ", in " : "", file ? file : "");
    if (description && *description)
        buf_printf(&text, "\n%s\n", description);
    if (value_count(map_get(page, "parameters")) > 0)
        buf_printf(&text, file ? "\nParameters, set in data as %s::NAME:\n" : "\nArguments of %s:\n",
                   map_text(page, "name"));
    FOR_EACH_ITEM(item, map_get(page, "parameters"))
        add_field(item, &text);
    FOR_EACH_ENTRY(name, reason, map_get(page, "unsupported"))
        buf_printf(&text, "%s  %s: %s\n", reason_index ? "" : "\nNot supported:\n", value_text(name),
                   value_text(reason));
    add_words("Arguments of every function", map_get(page, "global_arguments"), &text);
    add_words("Requisites", map_get(page, "requisites"), &text);
    print_escaped(&text);
}

static void print_headings(const char *title, const struct value *headings)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct value *rows = value_list(arena);
    FOR_EACH_ITEM(item, headings) {
        struct value *row = value_map(arena);
        map_set(row, title, map_get(item, "name"));
        map_set(row, "summary", map_get(item, "summary"));
        list_add(rows, row);
    }
    print_columns(rows, NULL);
}

static void list_all(const struct invocation *call, struct files *files)
{
    struct arena *arena = call->arena;
    struct value *answer = value_map(arena), *classes = value_list(arena), *functions = value_list(arena);
    FOR_EACH_ITEM(name, files_classes(files)) {
        struct class_file class;
        struct manual manual;
        struct error ignored; /* a class that does not parse still has a name and a comment */
        if (!files_find_class(files, arena, value_text(name), &class))
            continue;
        manual_read(arena, files, &class, &manual, &ignored);
        list_add(classes, heading(arena, manual.name, summary_of(arena, manual.comment)));
    }
    for (const struct state_type *const *type = state_types; *type; type++)
        list_add(functions, heading(arena, (*type)->function, (*type)->summary));
    map_set(answer, "classes", classes);
    map_set(answer, "functions", functions);
    if (call->json) {
        print_json(answer);
        return;
    }
    print_headings("class", classes);
    putchar('\n');
    print_headings("function", functions);
}

static int unknown_name(struct arena *arena, struct files *files, const char *name, struct error *err)
{
    struct suggestion near = { .word = name };
    for (const struct state_type *const *type = state_types; *type; type++)
        suggest_offer(&near, (*type)->function);
    FOR_EACH_ITEM(class, files_classes(files))
        suggest_offer(&near, strchr(name, '.') ? value_text(class) : class_with_colons(arena, value_text(class)));
    return error_set(err, "there is no class or function '%s'%s\n'reeve doc' lists them.", name, suggest_hint(&near));
}

/* A function comes first. A class of the same name is found by its spelling with "::". */
static int find_page(struct arena *arena, struct files *files, const char *name, struct value **out, struct error *err)
{
    struct class_file class;
    struct manual manual;
    if (state_type_find(name)) {
        *out = describe_function(arena, state_type_find(name));
        return 0;
    }
    if (!files_find_class(files, arena, name, &class))
        return unknown_name(arena, files, name, err);
    if (manual_read(arena, files, &class, &manual, err) < 0) {
        files_quote_line(files, err);
        return -1;
    }
    *out = describe_class(arena, &manual);
    return 0;
}

static int run(const struct invocation *call, struct error *err)
{
    const char *dir = ((const struct settings *)call->settings)->site, *name = value_text(value_at(call->operands, 0));
    struct tree tree;
    const struct site *site;
    struct value *page = NULL;
    if (scan_site(call->arena, dir, &tree, err) < 0 ||
        site_open(call->arena, &tree, &(struct site_options){ dir }, &site, err) < 0)
        return -1;
    struct files *files = files_new(call->arena, site);
    if (!name)
        list_all(call, files);
    else if (find_page(call->arena, files, name, &page, err) < 0)
        return -1;
    else if (call->json)
        print_json(page);
    else
        print_page(page);
    return EXIT_OK;
}

const struct command command_doc = {
    .name = "doc",
    .operands = "[CLASS | FUNCTION]",
    .max_operands = 1,
    .summary = "Describe a class or a state function, or list them all.",
    .options = options,
    .settings_size = sizeof(struct settings),
    .run = run,
};
