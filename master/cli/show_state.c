#include "master/cli/show_state.h"

#include "common/json.h"
#include "master/cli/terminal.h"

#include <stdio.h>

#define STEP 2
#define STATUS_WIDTH 8

static void add_value(struct buf *page, const struct value *value, enum colour colour)
{
    AUTO_BUF struct buf text = { 0 };
    if (!value || value->type == VALUE_NULL)
        buf_add_text(&text, "(none)");
    else if (value->type == VALUE_STRING && value->string.length > 0)
        buf_add(&text, value->string.data, value->string.length);
    else
        json_write(value, false, &text);
    terminal_add(page, colour, buf_bytes(&text));
}

static void start_line(struct buf *page, int indent)
{
    buf_printf(page, "%s%*s", page->length ? "\n" : "", indent, "");
}

static void add_change(struct buf *page, const struct value *key, const struct value *change, int indent)
{
    bool text = value_is(change, VALUE_STRING);
    if (text && key->type == VALUE_STRING && bytes_equal(key->string, bytes_of("diff"))) {
        terminal_add_diff(page, indent, change->string);
        return;
    }
    start_line(page, indent);
    add_value(page, key, COLOUR_NONE);
    buf_add_char(page, ':');
    if (text && memchr(change->string.data, '\n', change->string.length)) {
        terminal_add_lines(page, indent + STEP, COLOUR_NONE, change->string);
        return;
    }
    buf_add_char(page, ' ');
    if (map_get(change, "old") || map_get(change, "new")) {
        add_value(page, map_get(change, "old"), COLOUR_NONE);
        buf_add_text(page, " -> ");
        change = map_get(change, "new");
    }
    add_value(page, change, COLOUR_NONE);
}

static void add_heading(struct buf *page, const struct value *state, int indent)
{
    const struct value *id = map_get(state, "id"), *name = map_get(state, "name");
    const char *status = map_text(state, "status");
    start_line(page, indent);
    add_value(page, map_get(state, "status"), status_colour(status));
    size_t width = status ? strlen(status) : STATUS_WIDTH;
    buf_printf(page, "%*s", width < STATUS_WIDTH ? STATUS_WIDTH - (int)width : 1, "");
    add_value(page, map_get(state, "function"), COLOUR_NONE);
    buf_add_char(page, ' ');
    add_value(page, name ? name : id, COLOUR_NONE);
    if (id && name && !value_equal(id, name)) {
        buf_add_text(page, " (");
        add_value(page, id, COLOUR_NONE);
        buf_add_char(page, ')');
    }
    if (map_text(state, "cause")) {
        buf_add_char(page, ' ');
        terminal_printf(page, COLOUR_DIM, "[%s]", map_text(state, "cause"));
    }
}

void add_state(struct buf *page, const struct value *state, int indent)
{
    add_heading(page, state, indent);
    terminal_add_lines(page, indent + STATUS_WIDTH, COLOUR_NONE, map_bytes(state, "comment"));
    const struct value *changes = map_get(state, "changes");
    if (value_is(changes, VALUE_MAP))
        FOR_EACH_ENTRY(key, change, changes)
            add_change(page, key, change, indent + STATUS_WIDTH);
}

void show_state(const struct value *state, int indent)
{
    AUTO_BUF struct buf page = { 0 };
    add_state(&page, state, indent);
    puts(buf_text(&page));
}

void add_unmanaged(struct buf *page, const struct value *thing, int indent)
{
    AUTO_ARENA struct arena *arena = arena_new();
    struct value *line = value_copy(arena, thing);
    if (!value_is(line, VALUE_MAP))
        return;
    map_set_text(line, "status", "no longer managed:");
    add_state(page, line, indent);
}
