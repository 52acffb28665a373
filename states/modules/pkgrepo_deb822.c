/*
 * pkgrepo_deb822.c - apt's .sources files, edited as the lines of sources.list that they stand for.
 *
 * A stanza stands for a line for each of its types, URIs and suites. When one of those is edited, the stanza is split
 * into copies, so that the others stay as they are. Fields that no line can have are carried along.
 */
#include "states/modules/names.h"
#include "states/modules/pkgrepo_apt.h"
#include "states/texts.h"

enum { TYPES, URIS, SUITES, AXES };
static const char *const axis_fields[AXES] = { "Types", "URIs", "Suites" };

static const struct {
    const char *option, *field;
} options[] = {
    { "arch", "Architectures" },
    { "arch+", "Architectures-Add" },
    { "arch-", "Architectures-Remove" },
    { "lang", "Languages" },
    { "target", "Targets" },
    { SIGNED_BY, "Signed-By" },
    { "trusted", "Trusted" },
    { "pdiffs", "PDiffs" },
    { "by-hash", "By-Hash" },
    { "allow-insecure", "Allow-Insecure" },
    { "allow-weak", "Allow-Weak" },
    { "allow-downgrade-to-insecure", "Allow-Downgrade-To-Insecure" },
    { "check-valid-until", "Check-Valid-Until" },
    { "valid-until-min", "Valid-Until-Min" },
    { "valid-until-max", "Valid-Until-Max" },
    { "check-date", "Check-Date" },
    { "date-max-future", "Date-Max-Future" },
    { "inrelease-path", "InRelease-Path" },
    { "snapshot", "Snapshot" },
};

struct stanza {
    size_t start;             /* of its first field, in the file */
    struct value *lines;      /* from there, without their endings */
    struct value *axes[AXES]; /* lists */
    struct repo_file *cells;  /* a list of one line for each combination of those, with the suite counting fastest */
};

struct stanza_file {
    struct arena *arena;
    struct repo_file *file, additions;
    struct stanza *stanzas;
    size_t count;
};

static const char *text_at(const struct value *lines, size_t index)
{
    return value_text(value_at(lines, index));
}

static bool is_blank(const char *line)
{
    return line && is_made_of(line, SPACE);
}

/* The lines from start up to end, which are those after the last if it is not there. */
struct field {
    size_t start, end;
    struct value *words;
};

static struct field find_field(struct arena *arena, const struct value *lines, const char *name)
{
    size_t count = value_count(lines), length = strlen(name);
    struct field field = { count, count, value_list(arena) };
    for (size_t i = 0; i < count; i++) {
        const char *line = text_at(lines, i);
        bool found = field.start < count;
        if (found && !strchr(" \t#", *line))
            break;
        if (found ? *line == '#' : strncasecmp(line, name, length) != 0 || line[length] != ':')
            continue;
        text_split(arena, found ? line : line + length + 1, SPACE, field.words);
        field = (struct field){ found ? field.start : i, i + 1, field.words };
    }
    return field;
}

/* Without words the field goes. */
static void set_field(struct arena *arena, struct value *lines, const char *name, const struct value *words)
{
    struct field old = find_field(arena, lines, name);
    if (names_equal(arena, old.words, words))
        return;
    while (old.end > old.start)
        value_remove_at(lines, --old.end);
    AUTO_BUF struct buf text = { 0 };
    FOR_EACH_ITEM(word, words)
        buf_printf(&text, " %s", value_text(word));
    if (text.length > 0)
        list_insert(lines, old.start, value_string(arena, arena_printf(arena, "%s:%s", name, buf_text(&text))));
}

static void set_field_text(struct arena *arena, struct value *lines, const char *name, const char *text,
                           const char *separators)
{
    struct value *words = value_list(arena);
    text_split(arena, text ? text : "", separators, words);
    set_field(arena, lines, name, words);
}

/* What all the lines of a stanza have in common. */
static struct apt_entry common_entry(struct arena *arena, const struct value *lines)
{
    struct apt_entry entry = {
        .disabled = text_truth(text_at(find_field(arena, lines, "Enabled").words, 0)) == MAYBE_NO,
        .options = value_list(arena),
        .components = find_field(arena, lines, "Components").words,
    };
    for (size_t i = 0; i < COUNT(options); i++) {
        const char *text = names_join(arena, find_field(arena, lines, options[i].field).words);
        if (*text)
            apt_entry_set_option(arena, &entry, options[i].option, starts_with(text, "-----BEGIN") ? "embedded" : text);
    }
    FOR_EACH_ITEM(line, lines)
        entry.comment = *value_text(line) == '#' ? value_text(line) + 1 : entry.comment;
    return entry;
}

/* How many cells have the same values on the axes before this one. */
static size_t span(const struct stanza *stanza, int axis)
{
    size_t count = 1;
    for (; axis < AXES; axis++)
        count *= value_count(stanza->axes[axis]);
    return count;
}

static void read_stanza(struct stanza_file *into, size_t start, struct value *lines, struct apt_sources *sources)
{
    struct arena *arena = into->arena;
    struct stanza stanza = { start, lines };
    for (int axis = 0; axis < AXES; axis++)
        stanza.axes[axis] = find_field(arena, lines, axis_fields[axis]).words;
    stanza.cells = NEW_ARRAY(arena, struct repo_file, span(&stanza, TYPES));
    struct apt_entry entry = common_entry(arena, lines);
    const char **parts[AXES] = { &entry.type, &entry.uri, &entry.dist };
    for (size_t i = 0; i < span(&stanza, TYPES); i++) {
        for (int axis = 0; axis < AXES; axis++)
            *parts[axis] = text_at(stanza.axes[axis], i % span(&stanza, axis) / span(&stanza, axis + 1));
        stanza.cells[i] = (struct repo_file){ into->file->path, value_list(arena) };
        list_add(stanza.cells[i].lines, value_string(arena, apt_entry_format(arena, &entry)));
        PUSH(arena, sources->lists, sources->count, &stanza.cells[i]);
    }
    PUSH(arena, into->stanzas, into->count, stanza);
}

void stanzas_read(struct arena *arena, struct repo_file *file, struct apt_sources *sources)
{
    struct stanza_file *stanzas = NEW(arena, struct stanza_file);
    *stanzas = (struct stanza_file){ arena, file, { file->path, value_list(arena) } };
    PUSH(arena, sources->stanza_files, sources->stanza_file_count, stanzas);
    PUSH(arena, sources->lists, sources->count, &stanzas->additions);
    const char *line;
    for (size_t i = 0; (line = text_at(file->lines, i)); i++) {
        if (is_blank(line) || *line == '#')
            continue;
        struct value *lines = value_list(arena);
        for (; (line = text_at(file->lines, i)) && !is_blank(line); i++)
            list_add(lines, value_bytes(arena, (struct bytes){ line, strcspn(line, "\r\n") }));
        read_stanza(stanzas, i - value_count(lines), lines, sources);
    }
}

/* Adds to out, for each line of list, a copy of model that stands for it. */
static void add_entries(struct arena *arena, const struct value *model, const struct repo_file *list, struct value *out)
{
    struct apt_entry old = common_entry(arena, model), entry;
    FOR_EACH_ITEM(line, list->lines) {
        struct value *lines = value_copy(arena, model);
        apt_entry_parse(arena, value_text(line), &entry);
        const char *parts[AXES] = { entry.type, entry.uri, entry.dist };
        for (int axis = 0; axis < AXES; axis++)
            set_field_text(arena, lines, axis_fields[axis], parts[axis], SPACE);
        set_field(arena, lines, "Components", entry.components);
        for (size_t i = 0; i < COUNT(options); i++) {
            const char *before = apt_entry_option(&old, options[i].option),
                       *now = apt_entry_option(&entry, options[i].option);
            if (!before || !now || !streq(before, now))
                set_field_text(arena, lines, options[i].field, now, ",");
        }
        if (entry.disabled != old.disabled)
            set_field_text(arena, lines, "Enabled", entry.disabled ? "no" : "yes", SPACE);
        if (entry.comment && !(old.comment && streq(old.comment, entry.comment)))
            list_add(lines, value_string(arena, arena_printf(arena, "#%s", entry.comment)));
        list_add(out, lines);
    }
}

static bool any_edited(const struct repo_file *cells, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (cells[i].edited)
            return true;
    return false;
}

/* Adds to out the stanzas for cells. model has one value on each axis before this one. */
static void split(struct arena *arena, const struct stanza *stanza, int axis, const struct repo_file *cells,
                  const struct value *model, struct value *out)
{
    if (axis == AXES) {
        add_entries(arena, model, cells, out);
        return;
    }
    size_t step = span(stanza, axis + 1), position = value_count(out);
    struct value *untouched = value_list(arena);
    for (size_t i = 0; i < value_count(stanza->axes[axis]); i++) {
        if (!any_edited(cells + i * step, step)) {
            list_add(untouched, value_at(stanza->axes[axis], i));
            continue;
        }
        struct value *narrowed = value_copy(arena, model);
        set_field_text(arena, narrowed, axis_fields[axis], text_at(stanza->axes[axis], i), SPACE);
        split(arena, stanza, axis + 1, cells + i * step, narrowed, out);
    }
    if (value_count(untouched) == 0)
        return;
    struct value *rest = value_copy(arena, model);
    set_field(arena, rest, axis_fields[axis], untouched);
    list_insert(out, position, rest);
}

/* If apart, a blank line comes before the first too. */
static void insert_stanzas(const struct stanza_file *into, size_t index, const struct value *stanzas, bool apart)
{
    FOR_EACH_ITEM(lines, stanzas) {
        if (apart || lines_index > 0)
            repo_file_insert(into->arena, into->file, index++, "");
        FOR_EACH_ITEM(line, lines)
            repo_file_insert(into->arena, into->file, index++, value_text(line));
    }
}

const struct repo_file *stanzas_write(struct stanza_file *stanzas)
{
    struct arena *arena = stanzas->arena;
    struct repo_file *file = stanzas->file;
    size_t left = stanzas->count;
    for (size_t n = stanzas->count; n-- > 0;) {
        const struct stanza *stanza = &stanzas->stanzas[n];
        if (!any_edited(stanza->cells, span(stanza, TYPES)))
            continue;
        struct value *pieces = value_list(arena);
        size_t end = stanza->start + value_count(stanza->lines);
        split(arena, stanza, TYPES, stanza->cells, stanza->lines, pieces);
        insert_stanzas(stanzas, end, pieces, false);
        if (value_count(pieces) == 0) {
            end += is_blank(text_at(file->lines, end));
            file->remove = --left == 0;
        }
        while (end > stanza->start)
            repo_file_delete(file, --end);
    }
    struct value *added = value_list(arena);
    size_t count = value_count(file->lines);
    add_entries(arena, value_list(arena), &stanzas->additions, added);
    insert_stanzas(stanzas, count, added, count > 0 && !is_blank(text_at(file->lines, count - 1)));
    return file;
}
