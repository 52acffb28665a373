#include "master/cli/terminal.h"

#include "common/clock.h"
#include "common/utf8.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { USUAL_WIDTH = 80, BAR_WIDTH = 30, REDRAW_INTERVAL = 50 };
#define ERASE_LINE "\r\033[K"

static bool bar_is_shown;

/* Whether fd is a terminal on which a line can be redrawn. */
static bool terminal_is_live(int fd)
{
    const char *kind = getenv("TERM");
    return isatty(fd) && !(kind && streq(kind, "dumb"));
}

/* In columns; 0 if fd is no terminal. */
static int terminal_width(int fd)
{
    struct winsize size;
    if (ioctl(fd, TIOCGWINSZ, &size) < 0)
        return 0;
    return size.ws_col ? size.ws_col : USUAL_WIDTH;
}

static bool has_colour(int fd)
{
    const char *refused = getenv("NO_COLOR");
    return !(refused && *refused) && terminal_is_live(fd);
}

enum colour status_colour(const char *name)
{
    static const enum colour colours[STATUS_COUNT] = {
        [STATUS_OK] = COLOUR_GREEN,          [STATUS_CHANGED] = COLOUR_YELLOW,  [STATUS_FAILED] = COLOUR_RED,
        [STATUS_SKIPPED] = COLOUR_MAGENTA,   [STATUS_ERROR] = COLOUR_RED,       [STATUS_RUNNING] = COLOUR_CYAN,
        [STATUS_OFFLINE] = COLOUR_MAGENTA,   [STATUS_TIMEOUT] = COLOUR_MAGENTA, [STATUS_PAUSED] = COLOUR_CYAN,
        [STATUS_CANCELLED] = COLOUR_MAGENTA,
    };
    enum status status;
    return status_parse(name, &status) ? colours[status] : COLOUR_NONE;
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

static void add_for(int fd, struct buf *out, enum colour colour, struct bytes text)
{
    bool coloured = colour != COLOUR_NONE && text.length > 0 && has_colour(fd);
    if (coloured)
        buf_printf(out, "\033[%dm", colour);
    while (text.length > 0) {
        utf8_add_printable(out, take_line(&text));
        if (text.length > 0)
            buf_add_text(out, "\\n");
    }
    if (coloured)
        buf_add_text(out, "\033[0m");
}

void terminal_add(struct buf *out, enum colour colour, struct bytes text)
{
    add_for(STDOUT_FILENO, out, colour, text);
}

void terminal_printf(struct buf *out, enum colour colour, const char *format, ...)
{
    AUTO_BUF struct buf text = { 0 };
    va_list args;
    va_start(args, format);
    buf_vprintf(&text, format, args);
    va_end(args);
    terminal_add(out, colour, buf_bytes(&text));
}

void terminal_add_lines(struct buf *out, int indent, enum colour colour, struct bytes text)
{
    while (text.length > 0) {
        buf_printf(out, "\n%*s", indent, "");
        terminal_add(out, colour, take_line(&text));
    }
}

void terminal_add_diff(struct buf *out, int indent, struct bytes diff)
{
    while (diff.length > 0) {
        char mark = diff.data[0];
        buf_printf(out, "\n%*s", indent, "");
        terminal_add(out,
                     mark == '+'   ? COLOUR_GREEN
                     : mark == '-' ? COLOUR_RED
                     : mark == '@' ? COLOUR_CYAN
                                   : COLOUR_NONE,
                     take_line(&diff));
    }
}

void progress_count(struct progress *progress, const char *status)
{
    enum status known;
    progress->done++;
    if (status_parse(status, &known))
        progress->counts[known]++;
}

/* A line that wrapped could not be erased, so a piece that does not fit is left out. */
struct line {
    struct buf text;
    int room;
};

static void add_piece(struct line *line, const char *separator, enum colour colour, const char *piece)
{
    line->room -= (int)(strlen(separator) + strlen(piece));
    if (line->room < 0)
        return;
    buf_add_text(&line->text, separator);
    add_for(STDERR_FILENO, &line->text, colour, bytes_of(piece));
}

int64_t progress_draw(struct progress *progress)
{
    if (!progress->total || !terminal_is_live(STDERR_FILENO))
        return NEVER;
    if (bar_is_shown && clock_steady() < progress->next_draw)
        return progress->next_draw;
    progress->next_draw = clock_steady() + REDRAW_INTERVAL;

    AUTO_ARENA struct arena *arena = arena_new();
    struct line line = { .room = terminal_width(STDERR_FILENO) - 1 };
    size_t width = (size_t)MIN(BAR_WIDTH, MAX(line.room, 0) / 4);
    char *bar = NEW_ARRAY(arena, char, width + 1);
    memset(bar, '-', width);
    memset(bar, '#', width * MIN(progress->done, progress->total) / progress->total);
    add_piece(&line, "", COLOUR_BOLD, progress->label ? progress->label : "");
    add_piece(&line, progress->label ? " " : "", COLOUR_NONE,
              arena_printf(arena, "[%s] %zu/%zu", bar, progress->done, progress->total));
    const char *separator = "  ";
    for (enum status status = 0; status < STATUS_COUNT; status++) {
        const char *name = status_name(status);
        if (progress->counts[status] == 0)
            continue;
        add_piece(&line, separator, status_colour(name), arena_printf(arena, "%zu %s", progress->counts[status], name));
        separator = ", ";
    }
    fflush(stdout);
    fprintf(stderr, ERASE_LINE "%s", buf_text(&line.text));
    buf_free(&line.text);
    bar_is_shown = true;
    return NEVER;
}

void progress_clear(void)
{
    if (bar_is_shown)
        fputs(ERASE_LINE, stderr);
    bar_is_shown = false;
}
