#include "master/cli/show_change.h"

#include "common/diff.h"
#include "common/hostrange.h"
#include "common/json.h"
#include "common/lists.h"
#include "master/cli/terminal.h"
#include "proto/catalog.h"

enum { CAUSE_INDENT = 2, HEADING_INDENT = 4, BODY_INDENT = 8 };
enum { MAX_VALUE_BYTES = 160, SHORT_LIST_BYTES = 60, MAX_NAMES = 3, MAX_DIFF_LINES = 60, MAX_NEW_LINES = 10 };
enum { MAX_CAUSES = 8, MAX_RANGE_BYTES = 100 };
enum { MAX_TREE_FILES = 12, MAX_TREE_DIFFS = 4 };

static const struct kind {
    const char *name;
    size_t rank;
    enum colour colour;
    const char *mark, *text; /* the text stands in for a state */
} kinds[] = {
    { "node_added", 0, COLOUR_GREEN, "+", "listed only in the new site" },
    { "node_removed", 0, COLOUR_RED, "-", "listed only in the old site; what it has is left as it is" },
    { "broken", 0, COLOUR_RED, "!", "would not compile:" },
    { "still_broken", 0, COLOUR_RED, "!", "does not compile now, and still would not:" },
    { "fixed", 0, COLOUR_GREEN, "+", "would compile again, and get all its states. Now it fails:" },
    { "setting", 0, COLOUR_YELLOW, "~" },
    { "added", 1, COLOUR_GREEN, "+" },
    { "changed", 1, COLOUR_YELLOW, "~" },
    { "removed", 1, COLOUR_RED, "-" },
    { "rewired", 2, COLOUR_DIM, "." },
    { "reordered", 2, COLOUR_DIM, "." },
    { "triggered", 3, COLOUR_MAGENTA, ">" },
    { NULL, 0, COLOUR_RED, "?", "a change that cannot be shown:" },
};

static const struct kind *kind_of(const struct value *change)
{
    const struct kind *kind = kinds;
    while (kind->name && !streq(kind->name, map_text(change, "change")))
        kind++;
    return kind;
}

size_t change_rank(const struct value *change)
{
    return kind_of(change)->rank;
}

static bool has(const struct value *record, const char *field, const char *text)
{
    return map_text(record, field) && streq(map_text(record, field), text);
}

static void new_line(int indent, struct buf *out)
{
    buf_printf(out, "\n%*s", indent, "");
}

static void add_value(const struct value *value, enum colour colour, bool full, struct buf *out)
{
    AUTO_BUF struct buf text = { 0 };
    if (!value || (value_text(value) && streq(value_text(value), WITHHELD))) {
        terminal_printf(out, COLOUR_DIM, "%s", value ? WITHHELD : "(unset)");
        return;
    }
    json_write(value, false, &text);
    size_t length = full ? text.length : MIN(text.length, MAX_VALUE_BYTES);
    while (length > 0 && (text.data[length] & 0xc0) == 0x80)
        length--;
    terminal_printf(out, colour, "%.*s%s", (int)length, text.data, length < text.length ? "..." : "");
}

static void add_old_and_new(const struct value *record, bool full, struct buf *out)
{
    add_value(map_get(record, "old"), COLOUR_RED, full, out);
    buf_add_text(out, " -> ");
    add_value(map_get(record, "new"), COLOUR_GREEN, full, out);
}

/* "gains A; loses B". Returns whether either has any. */
static bool add_gains(const struct value *added, const struct value *removed, bool of_nodes, bool full, struct buf *out)
{
    const struct value *lists[] = { added, removed };
    for (size_t i = 0; i < COUNT(lists); i++) {
        enum colour colour = i == 0 ? COLOUR_GREEN : COLOUR_RED;
        if (value_count(lists[i]) == 0)
            continue;
        buf_add_text(out, i == 0 ? " gains " : value_count(added) > 0 ? "; loses " : " loses ");
        if (of_nodes) {
            add_range(lists[i], colour, SIZE_MAX, out);
            continue;
        }
        FOR_EACH_ITEM(item, lists[i]) {
            buf_add_text(out, item_index > 0 ? ", " : "");
            add_value(item, colour, full, out);
        }
    }
    return value_count(added) + value_count(removed) > 0;
}

static void add_value_cause(const struct value *cause, struct buf *out)
{
    terminal_add(out, COLOUR_NONE, map_bytes(cause, "key"));
    if (map_get(cause, "old") || map_get(cause, "new")) {
        buf_add_text(out, ": ");
        add_old_and_new(cause, false, out);
    } else if (!add_gains(map_get(cause, "added"), map_get(cause, "removed"), has(cause, "kind", "nodes"), false,
                          out)) {
        terminal_printf(out, COLOUR_NONE, " is %s", map_text(cause, "change"));
        terminal_printf(out, COLOUR_DIM, "%s", map_bool(cause, "secret") ? " " WITHHELD : "");
    }
}

static void add_cause(const struct value *cause, struct buf *out)
{
    new_line(CAUSE_INDENT, out);
    if (map_text(cause, "file")) {
        terminal_printf(out, COLOUR_CYAN, map_get(cause, "line") ? "%s:%lld" : "%s", map_text(cause, "file"),
                        (long long)map_int(cause, "line", 0));
        terminal_printf(out, COLOUR_DIM, "%s", map_get(cause, "side") ? " (old)" : "");
        buf_add_text(out, "  ");
    }
    bool added = has(cause, "change", "added");
    if (map_text(cause, "key"))
        add_value_cause(cause, out);
    else if (map_text(cause, "class"))
        terminal_printf(out, COLOUR_NONE, "%s%s the class %s", added ? "" : "no longer ",
                        has(cause, "kind", "skip") ? "skips" : "names", map_text(cause, "class"));
    else if (has(cause, "kind", "order"))
        buf_add_text(out, "moved");
    else
        terminal_printf(out, COLOUR_NONE, "%s", has(cause, "change", "changed") ? "edited" : map_text(cause, "change"));
}

void add_range(const struct value *nodes, enum colour colour, size_t limit, struct buf *out)
{
    AUTO_BUF struct buf range = { 0 };
    hostrange_fold(nodes, &range);
    terminal_printf(out, colour, "%.*s%s", (int)MIN(range.length, limit), buf_text(&range),
                    range.length > limit ? "..." : "");
}

void add_change_causes(const struct value *change, bool full, struct buf *out)
{
    const struct value *causes = map_get(change, "causes");
    size_t count = value_count(causes), shown = full || count <= MAX_CAUSES ? count : MAX_CAUSES - 1;
    for (size_t i = 0; i < shown; i++) {
        const struct value *cause = value_at(causes, i), *nodes = map_get(cause, "nodes");
        add_cause(cause, out);
        if (nodes) {
            terminal_printf(out, COLOUR_DIM, "  for ");
            add_range(nodes, COLOUR_BOLD, full ? SIZE_MAX : MAX_RANGE_BYTES, out);
        }
    }
    if (shown < count) {
        new_line(CAUSE_INDENT, out);
        terminal_printf(out, COLOUR_DIM, "and %zu more causes", count - shown);
    }
    if (count == 0 && change_rank(change) > 0) {
        new_line(CAUSE_INDENT, out);
        terminal_printf(out, COLOUR_CYAN, "%s",
                        has(change, "change", "triggered") ? "then" : "for no cause that was found");
    }
}

static void add_names(const struct value *names, struct buf *out)
{
    size_t count = value_count(names), shown = count <= MAX_NAMES ? count : MAX_NAMES - 1;
    for (size_t i = 0; i < shown; i++)
        terminal_printf(out, COLOUR_DIM, "%s%s", i > 0 ? ", " : "", value_text(value_at(names, i)));
    if (shown < count)
        terminal_printf(out, COLOUR_DIM, " and others");
}

static void add_state(const struct value *change, enum colour colour, struct buf *out)
{
    const char *action = map_text(change, "action"), *id = map_text(change, "id"), *name = map_text(change, "name");
    bool plain = !action || streq(action, "apply");
    terminal_printf(out, colour, "%s%s%s ", action ? action : "", action && plain ? " " : "",
                    plain ? map_text(change, "function") : "");
    /* A command's text may be long, and a change to it is shown below. */
    bool by_id = streq(name, WITHHELD) || map_get(map_get(change, "args"), "name");
    terminal_printf(out, colour == COLOUR_DIM ? COLOUR_DIM : COLOUR_BOLD, "%.*s%s", MAX_VALUE_BYTES, by_id ? id : name,
                    strlen(by_id ? id : name) > MAX_VALUE_BYTES ? "..." : "");
    if (!by_id && !streq(id, name) && !action)
        terminal_printf(out, COLOUR_DIM, "  (%s)", id);
    if (has(change, "change", "removed"))
        terminal_printf(out, COLOUR_DIM, "  no longer managed; left as it is");
    if (action) {
        terminal_printf(out, COLOUR_DIM, "  %sfor ", map_bool(change, "guarded") ? "if its guards allow, " : "");
        add_names(map_get(change, "by"), out);
    }
}

void add_change_heading(const struct value *change, struct buf *out)
{
    const struct kind *kind = kind_of(change);
    new_line(kind->rank == 0 ? CAUSE_INDENT : HEADING_INDENT, out);
    terminal_printf(out, kind->colour, "%s %s", kind->mark, kind->text ? kind->text : "");
    if (map_text(change, "function")) {
        add_state(change, kind->colour, out);
    } else if (map_text(change, "key")) {
        terminal_printf(out, COLOUR_NONE, "%s: ", map_text(change, "key"));
        add_old_and_new(change, true, out);
    } else if (map_get(change, "states")) {
        terminal_printf(out, COLOUR_DIM, "another place in the order: ");
        add_names(map_get(change, "states"), out);
    }
}

static void add_diff(struct bytes diff, size_t limit, int indent, struct buf *out)
{
    size_t lines = 0, end = diff.length;
    for (size_t i = 0; i < diff.length; i++)
        if (diff.data[i] == '\n' && ++lines == limit)
            end = i + 1;
    bool cut = lines > 1 && lines - 1 > limit;
    terminal_add_diff(out, indent, (struct bytes){ diff.data, cut ? end : diff.length });
    if (cut) {
        new_line(indent, out);
        terminal_printf(out, COLOUR_DIM, "and %zu more lines", lines - limit);
    }
}

static void add_argument(const char *name, const struct value *argument, bool is_new, bool full, struct buf *out)
{
    AUTO_ARENA struct arena *arena = arena_new();
    AUTO_BUF struct buf diff = { 0 };
    const struct value *old = map_get(argument, "old"), *new = map_get(argument, "new");
    new_line(BODY_INDENT, out);
    terminal_printf(out, COLOUR_NONE, "%s", name);
    if (value_is(old, VALUE_LIST) && value_is(new, VALUE_LIST) &&
        add_gains(items_lacking(arena, new, old, NULL), items_lacking(arena, old, new, NULL), false, full, out))
        return;
    buf_add_char(out, ':');
    if (value_text(old) && value_text(new) && (strchr(value_text(old), '\n') || strchr(value_text(new), '\n'))) {
        diff_unified(old->string, new->string, MIB(1), &diff);
    } else if (value_is_container(old) && value_is_container(new)) {
        AUTO_BUF struct buf before = { 0 }, after = { 0 };
        json_write(old, true, &before);
        json_write(new, true, &after);
        buf_add_char(&before, '\n');
        buf_add_char(&after, '\n');
        if (MAX(before.length, after.length) > SHORT_LIST_BYTES)
            diff_unified(buf_bytes(&before), buf_bytes(&after), MIB(1), &diff);
    }
    if (diff.length > 0) {
        add_diff(buf_bytes(&diff), full ? SIZE_MAX : MAX_DIFF_LINES, BODY_INDENT + 2, out);
        return;
    }
    buf_add_char(out, ' ');
    if (is_new)
        add_value(new, COLOUR_NONE, full, out);
    else if (old && new != NULL && value_equal(old, new))
        terminal_printf(out, COLOUR_DIM, "changes " WITHHELD);
    else
        add_old_and_new(argument, full, out);
}

static void add_file(const struct value *file, bool with_diff, int indent, bool full, struct buf *out)
{
    struct bytes diff = map_bytes(file, "diff");
    long long old = map_int(file, "old_size", -1), new = map_int(file, "new_size", -1);
    if (map_get(file, "executable")) {
        new_line(indent, out);
        terminal_printf(out, COLOUR_DIM, "its source is %s executable",
                        map_bool(file, "executable") ? "now" : "no longer");
    }
    if (map_text(file, "no_diff")) {
        new_line(indent, out);
        terminal_printf(out, COLOUR_DIM,
                        has(file, "no_diff", "left out") ? "diff %s: " : "%s: ", map_text(file, "no_diff"));
        if (old >= 0)
            terminal_printf(out, COLOUR_DIM, "%lld -> ", old);
        terminal_printf(out, COLOUR_DIM, "%lld bytes", new);
    } else if (new < 0 && !map_text(file, "name")) {
        new_line(indent, out);
        terminal_printf(out, COLOUR_DIM, "this content no longer comes from the site");
    } else if (with_diff && diff.length > 0) {
        const char *second = old < 0 ? strchr(diff.data, '\n') : NULL; /* all is new, so no numbers are needed */
        add_diff(second ? bytes_of(second + 1) : diff,
                 full      ? SIZE_MAX
                 : old < 0 ? MAX_NEW_LINES
                           : MAX_DIFF_LINES,
                 indent, out);
    }
}

static void add_tree(const struct value *change, bool full, struct buf *out)
{
    const struct value *files = map_get(change, "files");
    size_t total = 0, shown = full ? value_count(files) : MIN(value_count(files), MAX_TREE_FILES), diffs = 0;
    new_line(BODY_INDENT, out);
    FOR_EACH_ENTRY(kind, count, map_get(change, "tree")) {
        terminal_printf(out, COLOUR_NONE, "%s%lld %s", total > 0 ? ", " : "files: ", (long long)count->integer,
                        value_text(kind));
        total += (size_t)count->integer;
    }
    for (size_t i = 0; i < shown; i++) {
        const struct value *file = value_at(files, i);
        new_line(BODY_INDENT, out);
        terminal_printf(out, kind_of(file)->colour, "%s %s", kind_of(file)->mark,
                        map_text(file, "name") ? map_text(file, "name") : "");
        add_file(file, full || (has(file, "change", "changed") && diffs++ < MAX_TREE_DIFFS), BODY_INDENT + 4, full,
                 out);
    }
    if (shown < total) {
        new_line(BODY_INDENT, out);
        terminal_printf(out, COLOUR_DIM, "and %zu more", total - shown);
    }
}

bool add_change_body(const struct value *change, bool full, struct buf *out)
{
    size_t start = out->length;
    if (map_get(change, "variants")) {
        new_line(BODY_INDENT, out);
        terminal_printf(out, COLOUR_DIM, "in %lld variants; this is the one of %s",
                        (long long)map_int(change, "variants", 0),
                        map_text(change, "example") ? map_text(change, "example") : "the most nodes");
    }
    if (map_text(change, "error"))
        terminal_add_lines(out, HEADING_INDENT, COLOUR_NONE, map_bytes(change, "error"));
    FOR_EACH_ENTRY(name, argument, map_get(change, "args"))
        add_argument(value_text(name), argument, has(change, "change", "added"), full, out);
    if (map_get(change, "content")) {
        new_line(BODY_INDENT, out);
        buf_add_text(out, "content: ");
        terminal_printf(out, COLOUR_DIM, "%s" WITHHELD, has(change, "change", "added") ? "" : "changes ");
    }
    if (map_get(change, "tree"))
        add_tree(change, full, out);
    FOR_EACH_ITEM(file, map_get(change, "tree") ? NULL : map_get(change, "files"))
        add_file(file, true, BODY_INDENT, full, out);
    return out->length > start;
}
