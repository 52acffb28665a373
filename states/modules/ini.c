/* The ini functions. Only the lines that they are about change. */
#include "states/modules/edit.h"
#include "states/modules/ini_text.h"

struct args {
    const char *path, *separator;
    const struct value *sections;
    bool strict;
};

#define FIELD(name) offsetof(struct args, name)
static const struct arg_spec shared[] = {
    { "name", ARG_PATH, FIELD(path), "The file.", ARG_REQUIRED },
    { "separator", ARG_TEXT, FIELD(separator), "What is between an option and its value. By default =." },
    { 0 },
};

static const struct arg_spec options_present_table[] = {
    { "", ARG_GROUP, .group = shared },
    { "sections", ARG_ANY, FIELD(sections),
      "A map from sections to maps of options. An entry that is no map is an option above all sections." },
    { "strict", ARG_FLAG, FIELD(strict), "Remove the other options of those sections, and those above all sections." },
    { 0 },
};

static const struct arg_spec options_absent_table[] = {
    { "", ARG_GROUP, .group = shared },
    { "sections", ARG_ANY, FIELD(sections),
      "A map from sections to lists of options. An entry that names no section is an option above all sections." },
    { 0 },
};

static const struct arg_spec sections_table[] = {
    { "", ARG_GROUP, .group = shared },
    { "sections", ARG_ANY, FIELD(sections), "A list of the sections." },
    { 0 },
};

static struct ini ini_of(const struct args *args, struct lines *lines)
{
    return (struct ini){ lines, args->separator ? args->separator : "=" };
}

/* The keys of a map, the items of a list, or a lone name. NULL if one is not a line of text. */
static const struct value *names_in(struct arena *arena, const struct value *given)
{
    struct value *names = value_list(arena);
    bool many = !given || given->type == VALUE_NULL || value_is_container(given);
    for (size_t i = 0; i < (many ? value_count(given) : 1); i++) {
        const struct value *item = value_is(given, VALUE_MAP) ? value_key_at(given, i) : value_at(given, i);
        const char *name = scalar_text(arena, many ? item : given);
        if (!name || !*skip_blanks(name) || has_line_break(name))
            return NULL;
        list_add(names, value_string(arena, text_trim(arena, name)));
    }
    return names;
}

/* The entries of options that are maps are sections, and are passed over. */
static void set_options(const struct ini *ini, const char *section, const struct value *options, bool strict)
{
    struct arena *arena = ini->lines->arena;
    const struct value *keys = names_in(arena, options);
    ini_add_section(ini, section);
    FOR_EACH_ITEM(value, options)
        if (value->type != VALUE_MAP)
            ini_set_option(ini, section, value_text(value_at(keys, value_index)), bytes_of(python_str(arena, value)));
    if (strict)
        ini_remove_options(ini, section, keys, false);
}

static int add_options(const void *bound, struct lines *lines, struct error *err)
{
    (void)err;
    const struct args *args = bound;
    struct ini ini = ini_of(args, lines);
    set_options(&ini, NULL, args->sections, args->strict && value_count(args->sections) > 0);
    FOR_EACH_ENTRY(name, options, args->sections)
        if (options->type == VALUE_MAP)
            set_options(&ini, scalar_text(lines->arena, name), options, args->strict);
    return 0;
}

static int drop_options(const void *bound, struct lines *lines, struct error *err)
{
    (void)err;
    const struct args *args = bound;
    struct ini ini = ini_of(args, lines);
    FOR_EACH_ENTRY(name, keys, args->sections) {
        const char *section = scalar_text(lines->arena, name);
        if (ini_has_section(&ini, section))
            ini_remove_options(&ini, section, names_in(lines->arena, keys), true);
        else if (!value_is_container(keys))
            ini_remove_options(&ini, NULL, names_in(lines->arena, name), true);
    }
    return 0;
}

static int add_sections(const void *bound, struct lines *lines, struct error *err)
{
    (void)err;
    const struct args *args = bound;
    struct ini ini = ini_of(args, lines);
    const struct value *names = names_in(lines->arena, args->sections);
    FOR_EACH_ITEM(name, names)
        ini_add_section(&ini, value_text(name));
    return 0;
}

static int drop_sections(const void *bound, struct lines *lines, struct error *err)
{
    (void)err;
    const struct args *args = bound;
    struct ini ini = ini_of(args, lines);
    const struct value *names = names_in(lines->arena, args->sections);
    FOR_EACH_ITEM(name, names)
        ini_remove_section(&ini, value_text(name));
    return 0;
}

static int validate_names(struct arena *arena, const struct value *given, struct error *err)
{
    return !given || names_in(arena, given) ? 0 : error_at(err, given->pos, "each name must be one line of text");
}

static int validate_sections(struct arena *arena, const void *bound, struct error *err)
{
    const struct args *args = bound;
    if (args->separator && (!*args->separator || has_line_break(args->separator)))
        return error_set(err, "'separator' must be on one line, and not empty");
    return validate_names(arena, args->sections, err);
}

static int validate_absent(struct arena *arena, const void *bound, struct error *err)
{
    const struct args *args = bound;
    if (args->sections && args->sections->type != VALUE_MAP)
        return error_at(err, args->sections->pos, "'sections' must be a map");
    FOR_EACH_ITEM(keys, args->sections)
        if (value_is_container(keys) && validate_names(arena, keys, err) < 0)
            return -1;
    return validate_sections(arena, args, err);
}

static int validate_option(const struct ini *ini, const struct value *key, const struct value *value, struct error *err)
{
    const char *text = python_str(ini->lines->arena, value);
    if (!text)
        return error_at(err, value->pos, "an option's value cannot be %s", value_type_name(value->type));
    const char *refusal = ini_refusal(ini, scalar_text(ini->lines->arena, key), text);
    return refusal ? error_at(err, value->pos, "%s", refusal) : 0;
}

static int validate_present(struct arena *arena, const void *bound, struct error *err)
{
    const struct args *args = bound;
    struct lines none = { arena };
    struct ini ini = ini_of(args, &none);
    if (validate_absent(arena, args, err) < 0)
        return -1;
    FOR_EACH_ENTRY(name, options, args->sections) {
        if (options->type != VALUE_MAP && validate_option(&ini, name, options, err) < 0)
            return -1;
        FOR_EACH_ENTRY(key, value, options)
            if (validate_option(&ini, key, value, err) < 0)
                return -1;
    }
    return 0;
}

static int check_options_present(const struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    return edit_plan(host, &(struct edit){ args->path, add_options, args, MISSING_IS_MADE }, plan, err);
}

static int check_options_absent(const struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    return edit_plan(host, &(struct edit){ args->path, drop_options, args, MISSING_IS_FINE }, plan, err);
}

static int check_sections_present(const struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    return edit_plan(host, &(struct edit){ args->path, add_sections, args, MISSING_IS_MADE }, plan, err);
}

static int check_sections_absent(const struct host *host, const void *bound, struct plan *plan, struct error *err)
{
    const struct args *args = bound;
    return edit_plan(host, &(struct edit){ args->path, drop_sections, args, MISSING_IS_FINE }, plan, err);
}

const struct state_type state_ini_options_present = {
    .function = "ini.options_present",
    .summary = "Options of an INI file have the declared values. The file is made if need be.",
    .args = options_present_table,
    .args_size = sizeof(struct args),
    .takes_runas = true,
    .validate = validate_present,
    .check = check_options_present,
    .apply = file_apply,
    .foresee = file_foresee,
    .claim = claim_name,
};

const struct state_type state_ini_options_absent = {
    .function = "ini.options_absent",
    .summary = "An INI file lacks some options.",
    .args = options_absent_table,
    .args_size = sizeof(struct args),
    .takes_runas = true,
    .validate = validate_absent,
    .check = check_options_absent,
    .apply = file_apply,
    .foresee = file_foresee,
    .claim = claim_name,
};

const struct state_type state_ini_sections_present = {
    .function = "ini.sections_present",
    .summary = "An INI file has some sections, whatever is in them.",
    .args = sections_table,
    .args_size = sizeof(struct args),
    .takes_runas = true,
    .validate = validate_sections,
    .check = check_sections_present,
    .apply = file_apply,
    .foresee = file_foresee,
    .claim = claim_name,
};

const struct state_type state_ini_sections_absent = {
    .function = "ini.sections_absent",
    .summary = "An INI file lacks some sections, and all that was in them.",
    .args = sections_table,
    .args_size = sizeof(struct args),
    .takes_runas = true,
    .validate = validate_sections,
    .check = check_sections_absent,
    .apply = file_apply,
    .foresee = file_foresee,
    .claim = claim_name,
};
