#include "master/cli/columns.h"

#include "common/json.h"
#include "common/utf8.h"

#include <stdio.h>
#include <unistd.h>

/* A wider cell pushes its own row along, not all the others. */
enum { WIDEST_COLUMN = 60, GUTTER = 2 };

static void add_plain(struct buf *out, const struct value *value)
{
    if (value_is(value, VALUE_STRING)) {
        buf_add(out, value->string.data, value->string.length);
    } else if (value_is(value, VALUE_BOOL)) {
        buf_add_text(out, value->boolean ? "yes" : "no");
    } else if (!value || value->type == VALUE_NULL || (value->type == VALUE_LIST && value_count(value) == 0)) {
        buf_add_char(out, '-');
    } else if (value->type == VALUE_LIST) {
        for (size_t i = 0; i < value_count(value); i++) {
            buf_add_text(out, i ? "," : "");
            add_plain(out, value_at(value, i));
        }
    } else {
        json_write(value, false, out);
    }
}

/* Adds the cell to out, and returns its width. */
static size_t add_cell(struct buf *out, const struct value *value)
{
    AUTO_BUF struct buf plain = { 0 };
    AUTO_BUF struct buf printable = { 0 };
    add_plain(&plain, value);
    utf8_add_printable(&printable, buf_bytes(&plain));
    size_t width = 0;
    for (const char *c = buf_text(&printable); *c; c++) {
        bool escaped = *c == '\n' || *c == '\t';
        if (escaped)
            buf_add_text(out, *c == '\n' ? "\\n" : "\\t");
        else
            buf_add_char(out, *c);
        width += escaped + ((*c & 0xc0) != 0x80);
    }
    return width;
}

static void print_row(const struct value *row, const struct value *header, const size_t *widths)
{
    AUTO_BUF struct buf line = { 0 };
    for (size_t i = 0; i < value_count(header); i++) {
        size_t width = add_cell(&line, map_find(row, value_key_at(header, i)));
        if (i + 1 == value_count(header))
            break;
        /* A long first cell, such as a host range with many gaps, gets a line to itself. A pipe gets whole rows. */
        if (i == 0 && width > widths[i] && isatty(STDOUT_FILENO)) {
            buf_add_char(&line, '\n');
            width = 0;
        }
        buf_printf(&line, "%*s", (int)(GUTTER + widths[i] - MIN(width, widths[i])), "");
    }
    puts(buf_text(&line));
}

static void measure_row(const struct value *row, const struct value *header, size_t *widths)
{
    for (size_t i = 0; i < value_count(header); i++) {
        AUTO_BUF struct buf cell = { 0 };
        size_t width = add_cell(&cell, map_find(row, value_key_at(header, i)));
        widths[i] = MAX(widths[i], MIN(width, WIDEST_COLUMN));
    }
}

/* A row in which each column holds its own name. */
static struct value *header_of(struct arena *arena, const struct value *rows, const char *const *keys)
{
    struct value *header = value_map(arena);
    const struct value *first = value_at(rows, 0);
    for (size_t i = 0; keys ? keys[i] != NULL : i < value_count(first); i++) {
        const struct value *key = keys ? value_string(arena, keys[i]) : value_key_at(first, i);
        map_put(header, key, key);
    }
    return header;
}

void print_columns(const struct value *rows, const char *const *keys)
{
    AUTO_ARENA struct arena *arena = arena_new();
    if (value_count(rows) == 0)
        return;
    const struct value *header = header_of(arena, rows, keys);
    size_t *widths = NEW_ARRAY(arena, size_t, value_count(header));
    measure_row(header, header, widths);
    FOR_EACH_ITEM(row, rows)
        measure_row(row, header, widths);
    print_row(header, header, widths);
    FOR_EACH_ITEM(row, rows)
        print_row(row, header, widths);
}

/* Text is always quoted, since some spreadsheets split at semicolons. An apostrophe keeps it from being a formula. */
static void add_csv_field(struct buf *out, const struct value *value)
{
    AUTO_BUF struct buf plain = { 0 };
    AUTO_BUF struct buf printable = { 0 };
    if (!value || value->type == VALUE_NULL)
        return;
    if (value->type != VALUE_STRING && !value_is_container(value)) {
        json_write(value, false, out);
        return;
    }
    if (value->type != VALUE_LIST || value_count(value) > 0)
        add_plain(&plain, value);
    utf8_add_printable(&printable, buf_bytes(&plain));
    const char *text = buf_text(&printable), first = text[strspn(text, " \n")];
    buf_add_text(out, first && strchr("=+-@\t", first) ? "\"'" : "\"");
    for (; *text; text++) {
        buf_add_text(out, *text == '"' ? "\"" : "");
        buf_add_char(out, *text);
    }
    buf_add_char(out, '"');
}

static void print_csv_row(const struct value *row, const struct value *header)
{
    AUTO_BUF struct buf line = { 0 };
    for (size_t i = 0; i < value_count(header); i++) {
        buf_add_text(&line, i ? "," : "");
        add_csv_field(&line, map_find(row, value_key_at(header, i)));
    }
    printf("%s\r\n", buf_text(&line));
}

void print_csv(const struct value *rows, const char *const *keys)
{
    AUTO_ARENA struct arena *arena = arena_new();
    const struct value *header = header_of(arena, rows, keys);
    if (value_count(header) > 0)
        print_csv_row(header, header);
    FOR_EACH_ITEM(row, rows)
        print_csv_row(row, header);
}
