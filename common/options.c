#include "common/options.h"

#include "common/clock.h"
#include "common/completion.h"
#include "common/fileio.h"
#include "common/json.h"
#include "common/manual.h"
#include "common/suggest.h"
#include "common/yaml.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>

/* An option with its field found: groups are flattened away. */
struct bound {
    const struct option_spec *spec;
    void *field;
    bool given;
};

struct parser {
    struct arena *arena;
    struct bound *options;
    size_t count;
    struct builtin {
        bool help, version, check;
        const char *config;
    } builtin;
};

static const struct option_spec help_options[] = {
    { "help", OPTION_FLAG, offsetof(struct builtin, help), NULL, "Show this help." },
    { 0 },
};

static const struct option_spec daemon_options[] = {
    { "config", OPTION_TEXT, offsetof(struct builtin, config), "FILE", "Read options from this YAML file." },
    { "check-config", OPTION_FLAG, offsetof(struct builtin, check), NULL,
      "Exit when the options and that file have been read: 0 if they parse." },
    { "version", OPTION_FLAG, offsetof(struct builtin, version), NULL, "Show the version." },
    { 0 },
};

static void bind_table(struct parser *parser, const struct option_spec *table, void *settings)
{
    for (const struct option_spec *spec = table; spec && (spec->name || spec->group); spec++) {
        void *field = (char *)settings + spec->offset;
        if (spec->kind == OPTION_GROUP)
            bind_table(parser, spec->group, field);
        else
            PUSH(parser->arena, parser->options, parser->count, (struct bound){ spec, field });
    }
}

static void list_table(struct arena *arena, const struct option_spec *table, struct option_spec **list, size_t *count)
{
    for (const struct option_spec *spec = table; spec && (spec->name || spec->group); spec++) {
        if (spec->kind == OPTION_GROUP)
            list_table(arena, spec->group, list, count);
        else
            PUSH(arena, *list, *count, *spec);
    }
}

const struct option_spec *options_flattened(struct arena *arena, const struct option_spec *table)
{
    struct option_spec *list = NULL;
    size_t count = 0;
    list_table(arena, table, &list, &count);
    PUSH(arena, list, count, (struct option_spec){ 0 });
    return list;
}

const struct option_spec *options_listed(struct arena *arena, const struct usage *usage)
{
    const struct option_spec groups[] = {
        { "", OPTION_GROUP, .group = usage->options },
        { "", OPTION_GROUP, .group = usage->config ? daemon_options : NULL },
        { "", OPTION_GROUP, .group = help_options },
        { 0 },
    };
    return options_flattened(arena, groups);
}

static struct bound *find(struct parser *parser, const char *name, struct suggestion *near)
{
    *near = (struct suggestion){ .word = name };
    for (size_t i = 0; i < parser->count; i++) {
        if (streq(parser->options[i].spec->name, name))
            return &parser->options[i];
        suggest_offer(near, parser->options[i].spec->name);
    }
    return NULL;
}

static struct bound *find_negated(struct parser *parser, const char *name)
{
    struct bound *option = starts_with(name, "no-") ? find(parser, name + 3, &(struct suggestion){ 0 }) : NULL;
    return option && option->spec->kind == OPTION_FLAG ? option : NULL;
}

static int parse_count(const char *text, int64_t *out, struct error *err)
{
    char *end;
    errno = 0;
    long long count = strtoll(text, &end, 10);
    if (errno || *end || count < 1)
        return error_set(err, "'%s' is not a whole number of 1 or more", text);
    *out = count;
    return 0;
}

static int parse_span(const char *text, bool may_be_off, int64_t *out, struct error *err)
{
    if (may_be_off && streq(text, "off"))
        *out = NEVER;
    else if (duration_parse(text, out, err) < 0)
        return -1;
    return *out > 0 ? 0 : error_set(err, "the duration must be above zero");
}

static int parse_size(const char *text, int64_t *out, struct error *err)
{
    static const char units[] = "KMGT";
    if (streq(text, "off")) {
        *out = INT64_MAX;
        return 0;
    }
    char *end;
    double size = strtod(text, &end);
    end += strspn(end, " ");
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    if (unit)
        size = ldexp(size, 10 * (int)(unit - units + 1));
    const char *rest = end + (unit != NULL);
    if (!(size >= 1 && size < 0x1p62) || (*rest && strcasecmp(rest, "B") != 0 && !(unit && streq(rest, "iB"))))
        return error_set(err, "'%s' is not a size such as 512M or 2G", text);
    *out = (int64_t)size;
    return 0;
}

static int parse_flag(const char *text, bool *out, struct error *err)
{
    bool on = streq(text, "true") || streq(text, "on");
    if (!on && !streq(text, "false") && !streq(text, "off"))
        return error_set(err, "'%s' is neither true nor false", text);
    *out = on;
    return 0;
}

static int assign(struct parser *parser, const struct bound *option, const char *text, struct error *err)
{
    struct value **list = option->field;
    if (option->spec->check && option->spec->check(text, err) < 0)
        return -1;
    switch (option->spec->kind) {
    case OPTION_FLAG:
        return parse_flag(text, option->field, err);
    case OPTION_SIZE:
        return parse_size(text, option->field, err);
    case OPTION_TEXTS:
        if (!*list)
            *list = value_list(parser->arena);
        list_add(*list, value_string(parser->arena, text));
        return 0;
    case OPTION_COUNT:
        return parse_count(text, option->field, err);
    case OPTION_DURATION:
    case OPTION_INTERVAL:
        return parse_span(text, option->spec->kind == OPTION_INTERVAL, option->field, err);
    default:
        *(const char **)option->field = text;
        return 0;
    }
}

/* Takes the option at **argv and its value, and leaves *argv on the last word used. */
static int parse_option(struct parser *parser, char ***argv, struct error *err)
{
    const char *word = streq(**argv, "-h") ? "--help" : **argv, *equals = strchrnul(word, '=');
    const char *start = word + MIN(strspn(word, "-"), 2), *name = arena_copy(parser->arena, start, equals - start);
    struct suggestion near;
    struct bound *option = find(parser, name, &near);
    struct bound *negated = option || *equals ? NULL : find_negated(parser, name);
    if (negated) {
        negated->given = true;
        return assign(parser, negated, "false", err);
    }
    if (!option)
        return error_set(err, "unknown option %.*s%s", (int)(equals - word), word, suggest_hint(&near));
    const char *text = *equals ? equals + 1 : option->spec->kind == OPTION_FLAG ? "true" : *++*argv;
    if (!text)
        return error_set(err, "--%s needs a value: %s", name, option->spec->placeholder);
    if (option->spec->kind == OPTION_PAIR) {
        const char *second = *++*argv;
        if (!second || starts_with(text, "--") || starts_with(second, "--"))
            return error_set(err, "--%s needs two values: %s", name, option->spec->placeholder);
        ((const char **)option->field)[1] = second;
    }
    option->given = true;
    return assign(parser, option, text, err) < 0 ? error_wrap(err, "--%s", name) : 0;
}

/* A setting means what the same word would mean on the command line. */
static int assign_setting(struct parser *parser, const struct bound *option, const struct value *value,
                          struct error *err)
{
    if (value_is_container(value) || value->type == VALUE_NULL)
        return error_set(err, "it needs one value, not %s", value_type_name(value->type));
    const bool is_text = option->spec->kind == OPTION_TEXT || option->spec->kind == OPTION_TEXTS;
    if (value->type != VALUE_STRING && is_text && !option->spec->check)
        return error_set(err, "YAML reads this as %s; put it in quotes", value_type_name(value->type));
    AUTO_BUF struct buf word = { 0 };
    if (value->type == VALUE_STRING)
        buf_add_text(&word, value_text(value));
    else if (value->type == VALUE_BOOL && option->spec->kind != OPTION_FLAG)
        buf_add_text(&word, value->boolean ? "on" : "off"); /* YAML reads these two words as booleans */
    else
        json_write(value, false, &word);
    return assign(parser, option, arena_strdup(parser->arena, buf_text(&word)), err);
}

static int apply_setting(struct parser *parser, const struct value *key, const struct value *value, struct error *err)
{
    char *name = arena_strdup(parser->arena, value_text(key) ? value_text(key) : "");
    for (char *underscore = name; (underscore = strchr(underscore, '_'));)
        *underscore = '-';
    struct suggestion near;
    const struct bound *option = find(parser, name, &near);
    if (!option)
        return error_set(err, "unknown setting '%s'%s", name, suggest_hint(&near));
    bool many = option->spec->kind == OPTION_TEXTS && value->type == VALUE_LIST;
    for (size_t i = 0; !option->given && i < (many ? value_count(value) : 1); i++)
        if (assign_setting(parser, option, many ? value_at(value, i) : value, err) < 0)
            return error_wrap(err, "%s", name);
    return 0;
}

static int read_config(struct parser *parser, const char *default_path, struct error *err)
{
    const char *path = parser->builtin.config ? parser->builtin.config : default_path;
    AUTO(buf_wipe) struct buf text = { 0 };
    if (file_read(AT_FDCWD, path, MIB(1), &text, err) < 0)
        return !parser->builtin.config && err->errnum == ENOENT ? 0 : -1;
    struct value *settings;
    if (yaml_read(parser->arena, buf_bytes(&text), path, YAML_SALT, &settings, err) < 0)
        return -1;
    if (settings->type != VALUE_MAP && settings->type != VALUE_NULL)
        return error_at(err, settings->pos, "expected lines of 'option: value'");
    FOR_EACH_ENTRY(key, value, settings)
        if (apply_setting(parser, key, value, err) < 0)
            return error_locate(err, key->pos);
    return 0;
}

static void print_help(const struct parser *parser, const struct usage *usage)
{
    printf("Usage: %s [OPTION]...%s%s\n\n%s\n\nOptions:\n", usage->program, *usage->operands ? " " : "",
           usage->operands, usage->summary);
    for (size_t i = 0; i < parser->count; i++) {
        const struct option_spec *spec = parser->options[i].spec;
        AUTO_FREE char *left = xprintf("--%s %s", spec->name, spec->placeholder ? spec->placeholder : "");
        printf("  %-24s %s\n", left, spec->help);
    }
    if (usage->config)
        printf("\nOptions can also be set in %s, without the dashes. The command line wins.\n", usage->config);
}

/* What make and the shells ask of a daemon. Returns whether argv was such a question. */
static bool describe(struct arena *arena, const struct usage *usage, char **argv)
{
    if (streq(*argv, MANUAL_FLAG))
        manual_of_daemon(arena, usage);
    else if (streq(*argv, CONFIG_MANUAL_FLAG))
        manual_of_config(arena, usage);
    else if (streq(*argv, COMPLETE_FLAG) && argv[1])
        complete(arena, usage, argv + 1);
    else
        return false;
    return true;
}

int options_parse(struct arena *arena, const struct usage *usage, char **argv, void *settings, struct value **operands,
                  struct error *err)
{
    if (usage->config && *argv && describe(arena, usage, argv))
        return OPTIONS_ANSWERED;
    struct parser parser = { .arena = arena };
    bind_table(&parser, usage->options, settings);
    size_t own_count = parser.count;
    bind_table(&parser, usage->config ? daemon_options : NULL, &parser.builtin);
    bind_table(&parser, help_options, &parser.builtin);

    struct value *words = value_list(arena);
    for (bool more_options = true; *argv; argv++) {
        if (!more_options || (*argv)[0] != '-' || streq(*argv, "-"))
            list_add(words, value_string(arena, *argv));
        else if (streq(*argv, "--"))
            more_options = false;
        else if (parse_option(&parser, &argv, err) < 0)
            return error_note(err, "Try '%s --help'.", usage->program);
    }
    if (parser.builtin.help) {
        print_help(&parser, usage);
        return OPTIONS_ANSWERED;
    }
    if (parser.builtin.version) {
        printf("%s " REEVE_VERSION "\n", usage->program);
        return OPTIONS_ANSWERED;
    }
    parser.count = own_count; /* a file cannot ask for help or name another file */
    if (usage->config && read_config(&parser, usage->config, err) < 0)
        return -1;
    if (value_count(words) < usage->min_operands)
        return error_set(err, "usage: %s [OPTION]... %s", usage->program, usage->operands);
    if (value_count(words) > usage->max_operands)
        return error_set(err, "unexpected argument '%s'; usage: %s [OPTION]... %s",
                         value_text(value_at(words, usage->max_operands)), usage->program, usage->operands);
    *operands = words;
    return parser.builtin.check ? OPTIONS_ANSWERED : OPTIONS_PARSED;
}
