/* serializer_lines.c - the formats with a setting to a line: the INI of Python's configparser, and KEY=VALUE. */
#include "states/modules/lines.h"
#include "states/modules/serializers.h"

#define SAFE_IN_SHELL TOML_BARE_KEY "@%+=:,./"
#define QUOTE_IN_QUOTES "'\"'\"'"

static const struct arg_spec ini_options[] = {
    { "delimiters", ARG_TEXT, STYLE(separators), .flags = ARG_LIST },
    { "allow_no_value", ARG_FLAG, STYLE(allow_no_value) },
    { 0 },
};

static int add_section(struct arena *arena, const char *name, const struct value *options, const struct style *style,
                       struct buf *out, struct error *err)
{
    const char *delimiter = value_count(style->separators) ? value_text(value_at(style->separators, 0)) : "=";
    if (options->type != VALUE_MAP || has_line_break(name))
        return error_set(err, "configparser takes a map from names of sections to maps");
    buf_printf(out, "[%s]\n", name);
    FOR_EACH_ENTRY(key, value, options) {
        const char *option = python_str(arena, key), *text = scalar_text(arena, value);
        if ((!text && !(value->type == VALUE_NULL && style->allow_no_value)) || has_line_break(option))
            return error_set(err, "configparser takes only options with one-line names and scalar values");
        buf_add_text(out, text_lower(arena, option));
        if (text)
            buf_printf(out, " %s ", delimiter);
        for (const char *c = text; c && *c; c++)
            buf_printf(out, "%c%s", *c, *c == '\n' ? "\t" : "");
        buf_add_char(out, '\n');
    }
    buf_add_char(out, '\n');
    return 0;
}

static int write_ini(struct arena *arena, const struct value *data, const struct style *style, struct buf *out,
                     struct error *err)
{
    if (data->type != VALUE_MAP)
        return error_set(err, "configparser takes a map");
    const struct value *defaults = map_get(data, "DEFAULT");
    if (defaults && add_section(arena, "DEFAULT", defaults, style, out, err) < 0)
        return -1;
    FOR_EACH_ENTRY(name, options, data)
        if (!streq(python_str(arena, name), "DEFAULT") &&
            add_section(arena, python_str(arena, name), options, style, out, err) < 0)
            return -1;
    buf_add_char(out, '\n');
    return 0;
}

/* Adds the option that line is, and returns its name; NULL if it is none. */
static const char *read_option(struct arena *arena, const char *line, const struct style *style, struct value *section)
{
    size_t end = value_count(style->separators) ? strlen(line) : strcspn(line, "=:"), width = 1;
    FOR_EACH_ITEM(delimiter, style->separators) {
        const char *found = strstr(line, value_text(delimiter));
        if (found && found < line + end) {
            end = (size_t)(found - line);
            width = delimiter->string.length;
        }
    }
    if (end == 0 || (!line[end] && !style->allow_no_value))
        return NULL;
    const char *name = text_lower(arena, text_trim(arena, arena_copy(arena, line, end)));
    if (map_get(section, name))
        return NULL;
    map_set_text(section, name, line[end] ? skip_blanks(line + end + width) : NULL);
    return name;
}

static int read_ini(struct arena *arena, struct bytes text, const struct style *style, struct value **out,
                    struct error *err)
{
    struct lines lines;
    if (lines_split(arena, text, &lines, err) < 0)
        return -1;
    struct value *data = value_map(arena), *section = NULL;
    const char *option = NULL, *breaks = "";
    size_t option_indent = 0;
    for (size_t i = 0; i < lines.count; i++) {
        const char *line = text_trim(arena, lines.at[i].text), *header_end = *line == '[' ? strrchr(line, ']') : NULL;
        size_t indent = strspn(lines.at[i].text, BLANKS);
        if (strchr("#;", *line)) { /* a comment, or a blank line, which may turn out to be inside a value */
            breaks = *line ? breaks : arena_printf(arena, "%s\n", breaks);
            continue;
        }
        if (option && indent > option_indent && map_text(section, option)) {
            map_set_text(section, option, arena_printf(arena, "%s%s\n%s", map_text(section, option), breaks, line));
        } else if (header_end) {
            const char *name = arena_copy(arena, line + 1, (size_t)(header_end - line) - 1);
            section = map_get(data, name) ? map_get(data, name) : value_map(arena);
            map_set(data, name, section);
            option = NULL;
        } else if (section && (option = read_option(arena, line, style, section))) {
            option_indent = indent;
        } else {
            return error_syntax(err, AT_LINE(i + 1), "%s",
                                section ? "it is no option, or one that is given twice" : "it is in no section");
        }
        breaks = "";
    }
    *out = data;
    return 0;
}

const struct serializer configparser_serializer = { "configparser", ini_options, ini_options, write_ini, read_ini };

static const struct arg_spec pair_options[] = {
    { "separator", ARG_TEXT, STYLE(separator) },
    { "line_ending", ARG_TEXT, STYLE(line_ending) },
    { "quoting", ARG_FLAG, STYLE(quoting) },
    { 0 },
};

static const struct arg_spec pair_read_options[] = {
    { "separator", ARG_TEXT, STYLE(separator) },
    { "quoting", ARG_MAYBE, STYLE(keep_quotes) },
    { 0 },
};

static void add_shell_word(struct buf *out, const char *text)
{
    const char *quote = *text && is_made_of(text, SAFE_IN_SHELL) ? "" : "'";
    buf_add_text(out, quote);
    for (const char *c = text; *c; c++)
        *c == '\'' ? buf_add_text(out, QUOTE_IN_QUOTES) : buf_add_char(out, *c);
    buf_add_text(out, quote);
}

static int write_pairs(struct arena *arena, const struct value *data, const struct style *style, struct buf *out,
                       struct error *err)
{
    static const char expected[] = "keyvalue takes a map, or a list of pairs, of scalars that are each on one line";
    bool map = data->type == VALUE_MAP;
    if (!value_is_container(data))
        return error_set(err, "%s", expected);
    FOR_EACH_ITEM(item, data) {
        if (!map && (item->type != VALUE_LIST || value_count(item) != 2))
            return error_set(err, "%s", expected);
        const char *key = python_str(arena, map ? value_key_at(data, item_index) : value_at(item, 0));
        const char *value = python_str(arena, map ? item : value_at(item, 1));
        if (!key || !value || has_line_break(key) || (has_line_break(value) && !style->quoting))
            return error_set(err, "%s", expected);
        const char *ending = item_index == 0 ? "" : style->line_ending ? style->line_ending : "\n";
        buf_printf(out, "%s%s%s", ending, key, style->separator ? style->separator : "=");
        (style->quoting ? add_shell_word : buf_add_text)(out, value);
    }
    buf_add_char(out, '\n');
    return 0;
}

static const char *unquoted(struct arena *arena, const char *text)
{
    size_t length = strlen(text);
    if (length < 2 || !strchr("'\"", *text) || text[length - 1] != *text)
        return text;
    AUTO_BUF struct buf word = { 0 };
    for (const char *c = text + 1; c < text + length - 1;
         c += starts_with(c, QUOTE_IN_QUOTES) ? strlen(QUOTE_IN_QUOTES) : 1)
        buf_add_char(&word, *c);
    return arena_strdup(arena, buf_text(&word));
}

/* Values that will be quoted lose their quotes here, or each rewrite would add more. */
static int read_pairs(struct arena *arena, struct bytes text, const struct style *style, struct value **out,
                      struct error *err)
{
    const char *separator = style->separator ? style->separator : "=";
    struct value *data = value_map(arena);
    struct lines lines;
    if (lines_split(arena, text, &lines, err) < 0)
        return -1;
    for (size_t i = 0; i < lines.count; i++) {
        const char *line = lines.at[i].text, *end = strstr(line, separator);
        if (!end && strchr("#", *skip_blanks(line)))
            continue;
        if (!end)
            return error_syntax(err, AT_LINE(i + 1), "it lacks the separator");
        const char *value = end + strlen(separator);
        map_set_text(data, arena_copy(arena, line, (size_t)(end - line)),
                     style->quoting || style->keep_quotes == MAYBE_NO ? unquoted(arena, value) : value);
    }
    *out = data;
    return 0;
}

const struct serializer keyvalue_serializer = { "keyvalue", pair_options, pair_read_options, write_pairs, read_pairs };
