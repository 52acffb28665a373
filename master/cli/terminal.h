/*
 * terminal.h - text for people: colour, and a progress bar.
 *
 * Colour is used only on a terminal, and not with NO_COLOR or TERM=dumb. Whatever text passes through here is escaped,
 * so a node can neither steer the terminal nor start a line of its own.
 */
#pragma once

#include "proto/result.h"

enum colour {
    COLOUR_NONE = 0,
    COLOUR_BOLD = 1,
    COLOUR_DIM = 2,
    COLOUR_RED = 31,
    COLOUR_GREEN = 32,
    COLOUR_YELLOW = 33,
    COLOUR_MAGENTA = 35,
    COLOUR_CYAN = 36,
};

/* name, which may be NULL, is the status of a state or a node. */
enum colour status_colour(const char *name);

/* Both add to text that is meant for standard output, and keep to the current line: a newline is shown as "\n". */
void terminal_add(struct buf *out, enum colour colour, struct bytes text);
void terminal_printf(struct buf *out, enum colour colour, const char *format, ...) PRINTF(3, 4);

/* Both add each line of text after a newline and indent spaces. The second colours a unified diff. */
void terminal_add_lines(struct buf *out, int indent, enum colour colour, struct bytes text);
void terminal_add_diff(struct buf *out, int indent, struct bytes diff);

/* "label [#####-----] 60/128  57 ok, 3 failed", on standard error if that is a live terminal. */
struct progress {
    const char *label; /* may be NULL */
    size_t total;
    size_t done;
    size_t counts[STATUS_COUNT]; /* of those that are done */
    int64_t next_draw;
};

/* Counts one more as done. status may be NULL. */
void progress_count(struct progress *progress, const char *status);

/* Draws the bar, unless it was drawn a moment ago. Returns when the skipped drawing is due, or NEVER. */
int64_t progress_draw(struct progress *progress);

/* Takes the bar away, if there is one. Call it before printing anything, and at the end. */
void progress_clear(void);
