#include "states/modules/ini_text.h"

#include "states/args.h"

/* The lines from start up to end. A section's first is its header; the part above all sections has none. */
struct span {
    size_t start, end;
};

struct option {
    struct span span; /* with the lines that continue its value */
    struct bytes key;
    const char *value; /* in its first line; NULL if that has no separator */
};

static const char *text_at(const struct ini *ini, size_t index)
{
    return ini->lines->at[index].text;
}

static bool says_nothing(const char *text)
{
    return strchr("#;", *skip_blanks(text)) != NULL; /* which finds the NUL of a blank line too */
}

/* Whether the line is a header. A comment may follow it. */
static bool read_header(const char *text, struct bytes *name)
{
    text = skip_blanks(text);
    const char *end = *text == '[' ? strchr(text, ']') : NULL;
    while (end && !says_nothing(end + 1))
        end = strchr(end + 1, ']');
    if (end)
        *name = bytes_trim((struct bytes){ text + 1, (size_t)(end - text) - 1 });
    return end != NULL;
}

static size_t next_header(const struct ini *ini, size_t index)
{
    while (index < ini->lines->count && !read_header(text_at(ini, index), &(struct bytes){ 0 }))
        index++;
    return index;
}

/* Finds the first part of a section, or the one after *span. A NULL name is what is above all sections. */
static bool next_part(const struct ini *ini, const char *name, bool first, struct span *span)
{
    if (!name) {
        *span = (struct span){ 0, next_header(ini, 0) };
        return first;
    }
    for (size_t i = first ? 0 : span->end; i < ini->lines->count; i++) {
        struct bytes found;
        if (read_header(text_at(ini, i), &found) && bytes_equal(found, bytes_trim(bytes_of(name)))) {
            *span = (struct span){ i, next_header(ini, i + 1) };
            return true;
        }
    }
    return false;
}

static struct option read_option(const struct ini *ini, const char *text)
{
    text = skip_blanks(text);
    bool blank = !*skip_blanks(ini->separator);
    const char *separator = blank ? "" : text_trim(ini->lines->arena, ini->separator);
    const char *end = blank ? strpbrk(text, BLANKS) : strstr(text, separator);
    return (struct option){ .key = bytes_trim(end ? (struct bytes){ text, (size_t)(end - text) } : bytes_of(text)),
                            .value = end ? skip_blanks(end + strlen(separator)) : NULL };
}

/* The options of a section, which may come in several parts. A line that is indented further continues a value. */
static size_t list_options(const struct ini *ini, const char *section, struct option **out)
{
    size_t count = 0;
    struct span part;
    *out = NULL;
    for (bool first = true; next_part(ini, section, first, &part); first = false) {
        for (size_t i = part.start + (section != NULL); i < part.end; i++) {
            const char *text = text_at(ini, i);
            if (says_nothing(text))
                continue;
            struct option option = read_option(ini, text);
            option.span = (struct span){ i, i + 1 };
            for (size_t next = i + 1; option.value && next < part.end; next++) {
                if (says_nothing(text_at(ini, next)))
                    continue;
                if (strspn(text_at(ini, next), BLANKS) <= strspn(text, BLANKS))
                    break;
                option.span.end = next + 1;
            }
            PUSH(ini->lines->arena, *out, count, option);
            i = option.span.end - 1;
        }
    }
    return count;
}

/* Comments among its lines stay. */
static void drop_option(const struct ini *ini, const struct option *option)
{
    for (size_t i = option->span.start; i < option->span.end; i++)
        if (!says_nothing(text_at(ini, i)))
            lines_drop(ini->lines, i);
}

/* Adds a line of a value to what values are compared by. */
static void add_comparable(struct buf *out, struct bytes line)
{
    line = bytes_trim(line);
    if (out->length == 0 || (line.length > 0 && !strchr("#;", *line.data)))
        buf_printf(out, "%.*s\n", (int)line.length, line.data);
}

static bool has_value(const struct ini *ini, const struct option *option, struct bytes value)
{
    AUTO_BUF struct buf old = { 0 }, new = { 0 };
    if (!option->value)
        return value.length == 0;
    for (size_t i = option->span.start; i < option->span.end; i++)
        add_comparable(&old, bytes_of(i == option->span.start ? option->value : text_at(ini, i)));
    do
        add_comparable(&new, line_take(&value));
    while (value.length > 0);
    return bytes_equal(buf_bytes(&old), buf_bytes(&new));
}

/* start is all that precedes the value. Further lines are indented, so that they are read as part of it. */
static void insert_option(const struct ini *ini, size_t index, const char *start, struct bytes value)
{
    AUTO_BUF struct buf text = { 0 };
    buf_add_text(&text, start);
    for (bool first = true; value.length > 0; first = false) {
        struct bytes line = line_take(&value);
        if (!first)
            buf_printf(&text, "%.*s%s", (int)strspn(start, BLANKS), start, strchr(WHITESPACE, *line.data) ? "" : "\t");
        buf_add(&text, line.data, line.length);
    }
    lines_insert(ini->lines, index, buf_text(&text));
}

/* A new option is indented like its neighbour, lest one continue the other. */
static const char *option_start(const struct ini *ini, const char *neighbour, const char *key)
{
    const char *space = strpbrk(ini->separator, BLANKS) ? "" : " ";
    return arena_printf(ini->lines->arena, "%.*s%s%s%s%s", (int)strspn(neighbour, BLANKS), neighbour, key, space,
                        ini->separator, space);
}

static struct span require_section(const struct ini *ini, const char *section)
{
    struct lines *lines = ini->lines;
    struct span part;
    if (next_part(ini, section, true, &part))
        return part;
    bool apart = lines->count == 0 || !*skip_blanks(text_at(ini, lines->count - 1));
    lines_insert(lines, lines->count, arena_printf(lines->arena, "%s[%s]", apart ? "" : "\n", section));
    return (struct span){ lines->count - 1, lines->count };
}

/* The first line of part that is "#key = value", else its end. */
static size_t find_commented(const struct ini *ini, struct span part, const char *key)
{
    for (size_t i = part.start; i < part.end && *skip_blanks(ini->separator); i++) {
        const char *text = text_at(ini, i);
        struct option hidden = read_option(ini, text + strspn(text, "#"));
        if (*text == '#' && hidden.value && bytes_equal(hidden.key, bytes_of(key)))
            return i;
    }
    return part.end;
}

/* It takes the place of its commented line, or else ends the paragraph of the section's last option. */
static void add_option(const struct ini *ini, const char *section, const char *key, struct bytes value)
{
    struct span part = require_section(ini, section);
    struct option *options;
    size_t count = list_options(ini, section, &options), index = part.start + (section != NULL);
    size_t commented = find_commented(ini, part, key);
    const char *neighbour = "";
    for (size_t i = 0; i < count && options[i].span.start < part.end && index <= commented; i++) {
        if (options[i].span.start < commented && commented < options[i].span.end)
            commented = part.end;
        neighbour = text_at(ini, options[i].span.start);
        index = options[i].span.end;
    }
    while (index < part.end && *skip_blanks(text_at(ini, index)))
        index++;
    if (commented < part.end)
        lines_drop(ini->lines, commented);
    insert_option(ini, commented < part.end ? commented : index, option_start(ini, neighbour, key), value);
}

/* Of several lines for one option, those with another value go. */
void ini_set_option(const struct ini *ini, const char *section, const char *key, struct bytes value)
{
    struct option *options;
    const struct option *stale = NULL;
    const char *start = NULL;
    bool set = false;
    size_t count = list_options(ini, section, &options);
    for (size_t i = 0; i < count; i++) {
        if (!bytes_equal(options[i].key, bytes_of(key)))
            continue;
        if (has_value(ini, &options[i], value)) {
            set = true;
            continue;
        }
        const char *text = text_at(ini, options[i].span.start);
        stale = &options[i];
        start = stale->value && *stale->value ? arena_copy(ini->lines->arena, text, (size_t)(stale->value - text))
                                              : option_start(ini, text, key);
        drop_option(ini, stale);
    }
    if (!set && stale && stale->value)
        insert_option(ini, stale->span.start, start, value);
    else if (!set)
        add_option(ini, section, key, value);
}

void ini_remove_options(const struct ini *ini, const char *section, const struct value *keys, bool listed)
{
    struct option *options;
    size_t count = list_options(ini, section, &options);
    for (size_t i = 0; i < count; i++) {
        const char *key = arena_copy(ini->lines->arena, options[i].key.data, options[i].key.length);
        if (arg_lists(keys, key) == listed && (listed || options[i].value))
            drop_option(ini, &options[i]);
    }
}

/* Comments between a blank line and the next header are about that section, and stay. */
static void drop_part(const struct ini *ini, struct span part)
{
    size_t end = part.end;
    while (end > part.start && says_nothing(text_at(ini, end - 1)) && *skip_blanks(text_at(ini, end - 1)))
        end--;
    if (part.end == ini->lines->count || *skip_blanks(text_at(ini, end - 1)))
        end = part.end;
    for (size_t i = part.start; i < end; i++)
        lines_drop(ini->lines, i);
}

bool ini_has_section(const struct ini *ini, const char *section)
{
    return next_part(ini, section, true, &(struct span){ 0 });
}

void ini_add_section(const struct ini *ini, const char *section)
{
    require_section(ini, section);
}

void ini_remove_section(const struct ini *ini, const char *section)
{
    struct span part;
    for (bool first = true; next_part(ini, section, first, &part); first = false)
        drop_part(ini, part);
}

const char *ini_refusal(const struct ini *ini, const char *key, const char *value)
{
    struct arena *arena = ini->lines->arena;
    if (says_nothing(key) || *key == '[' || read_option(ini, text_trim(arena, key)).value)
        return "an option's name cannot hold the separator, or start with #, ; or [";
    for (const char *end = value; (end = strchr(end, '\n')); end++)
        if (read_header(arena_copy(arena, end + 1, strcspn(end + 1, "\r\n")), &(struct bytes){ 0 }))
            return "a further line of a value cannot be in brackets: that starts a section";
    return NULL;
}
