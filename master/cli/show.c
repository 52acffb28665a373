#include "master/cli/show.h"

#include "common/json.h"
#include "common/utf8.h"
#include "proto/result.h"

#include <stdio.h>
#include <unistd.h>

enum colour { PLAIN = 0, RED = 31, GREEN = 32, YELLOW = 33, MAGENTA = 35, CYAN = 36 };

#define STEP 2
#define STATUS_WIDTH 8

struct page {
    struct buf text;
    bool coloured;
};

static enum colour status_colour(const char *name)
{
    static const enum colour colours[STATUS_COUNT] = {
        [STATUS_OK] = GREEN,
        [STATUS_CHANGED] = YELLOW,
        [STATUS_FAILED] = RED,
        [STATUS_SKIPPED] = MAGENTA,
    };
    enum status status;
    return status_parse(name, &status) ? colours[status] : PLAIN;
}

static enum colour diff_colour(struct bytes line)
{
    int mark = line.length ? line.data[0] : ' ';
    return mark == '+' ? GREEN : mark == '-' ? RED : mark == '@' ? CYAN : PLAIN;
}

/* Cuts the first line off text. */
static struct bytes take_line(struct bytes *text)
{
    const char *newline = memchr(text->data, '\n', text->length);
    struct bytes line = { text->data, newline ? (size_t)(newline - text->data) : text->length };
    size_t used = line.length + (newline != NULL);
    *text = (struct bytes){ text->data + used, text->length - used };
    return line;
}

/* Keeps to the current line, so that one field cannot pose as another state. */
static void add_text(struct page *page, struct bytes text, enum colour colour)
{
    bool coloured = page->coloured && colour != PLAIN;
    if (coloured)
        buf_printf(&page->text, "\033[%dm", colour);
    while (text.length > 0) {
        utf8_add_printable(&page->text, take_line(&text));
        if (text.length > 0)
            buf_add_text(&page->text, "\\n");
    }
    if (coloured)
        buf_add_text(&page->text, "\033[0m");
}

static void add_value(struct page *page, const struct value *value, enum colour colour)
{
    AUTO_BUF struct buf text = { 0 };
    if (!value || value->type == VALUE_NULL)
        buf_add_text(&text, "(none)");
    else if (value->type == VALUE_STRING && value->string.length > 0)
        buf_add(&text, value->string.data, value->string.length);
    else
        json_write(value, false, &text);
    add_text(page, buf_bytes(&text), colour);
}

static void start_line(struct page *page, int indent)
{
    buf_printf(&page->text, "%s%*s", page->text.length ? "\n" : "", indent, "");
}

static void add_lines(struct page *page, struct bytes text, int indent, bool diff)
{
    while (text.length > 0) {
        struct bytes line = take_line(&text);
        start_line(page, indent);
        add_text(page, line, diff ? diff_colour(line) : PLAIN);
    }
}

static void add_change(struct page *page, const struct value *key, const struct value *change, int indent)
{
    bool text = value_is(change, VALUE_STRING);
    if (text && key->type == VALUE_STRING && bytes_equal(key->string, bytes_of("diff"))) {
        add_lines(page, change->string, indent, true);
        return;
    }
    start_line(page, indent);
    add_value(page, key, PLAIN);
    buf_add_char(&page->text, ':');
    if (text && memchr(change->string.data, '\n', change->string.length)) {
        add_lines(page, change->string, indent + STEP, false);
        return;
    }
    buf_add_char(&page->text, ' ');
    if (map_get(change, "old") || map_get(change, "new")) {
        add_value(page, map_get(change, "old"), PLAIN);
        buf_add_text(&page->text, " -> ");
        change = map_get(change, "new");
    }
    add_value(page, change, PLAIN);
}

static void add_heading(struct page *page, const struct value *state, int indent)
{
    const struct value *id = map_get(state, "id"), *name = map_get(state, "name");
    const char *status = map_text(state, "status");
    start_line(page, indent);
    add_value(page, map_get(state, "status"), status_colour(status));
    size_t width = status ? strlen(status) : STATUS_WIDTH;
    buf_printf(&page->text, "%*s", width < STATUS_WIDTH ? STATUS_WIDTH - (int)width : 1, "");
    add_value(page, map_get(state, "function"), PLAIN);
    buf_add_char(&page->text, ' ');
    add_value(page, name ? name : id, PLAIN);
    if (id && name && !value_equal(id, name)) {
        buf_add_text(&page->text, " (");
        add_value(page, id, PLAIN);
        buf_add_char(&page->text, ')');
    }
}

void show_state(const struct value *state, int indent)
{
    const char *no_colour = getenv("NO_COLOR");
    struct page page = { .coloured = isatty(STDOUT_FILENO) && !(no_colour && *no_colour) };
    add_heading(&page, state, indent);
    add_lines(&page, map_bytes(state, "comment"), indent + STATUS_WIDTH, false);
    const struct value *changes = map_get(state, "changes");
    if (value_is(changes, VALUE_MAP))
        FOR_EACH_ENTRY(key, change, changes)
            add_change(&page, key, change, indent + STATUS_WIDTH);
    puts(buf_text(&page.text));
    buf_free(&page.text);
}
