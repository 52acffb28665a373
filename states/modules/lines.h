/* lines.h - a text as lines that can be changed. Each keeps its own ending, and a new one gets the first line's. */
#pragma once

#include "states/texts.h"

#define LINES_MAX 2000000

struct line {
    const char *text;
    const char *ending; /* "\n", "\r\n", or "" for a last line without one */
};

struct lines {
    struct arena *arena;
    struct line *at;
    size_t count;
    const char *newline;
};

/* Fails on a NUL, and past LINES_MAX. */
int lines_split(struct arena *arena, struct bytes text, struct lines *out, struct error *err);
const char *lines_join(const struct lines *lines);

/* Inserts each line of text before the one at index, which may be count. An empty text is one empty line. */
void lines_insert(struct lines *lines, size_t index, const char *text);
/* The line then reads as empty, and lines_join leaves it out. So the others keep their numbers. */
void lines_drop(struct lines *lines, size_t index);

/* Whether the lines from index on are those of part. If loosely, blanks around each do not count. */
bool lines_hold(const struct lines *lines, size_t index, const struct lines *part, bool loosely);
