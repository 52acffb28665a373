/* texts.h - small questions about strings, and ways to take them apart. Letters and white space are ASCII's. */
#pragma once

#include "common/value.h"

#define BLANKS " \t"
#define WHITESPACE " \t\r\n\v\f"
#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdefABCDEF"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

static inline const char *skip_blanks(const char *text)
{
    return text + strspn(text, BLANKS);
}

/* An empty text is made of anything. */
static inline bool is_made_of(const char *text, const char *characters)
{
    return text[strspn(text, characters)] == '\0';
}

/* For the next two, a text may be NULL. */
static inline bool has_line_break(const char *text)
{
    return text && strpbrk(text, "\r\n");
}

static inline bool same_text(const char *a, const char *b)
{
    return a && b ? streq(a, b) : a == b;
}

/* Whether rendering it would make something else of it. */
bool has_jinja(const char *text);

/* Without the whitespace at its end, or at either end. */
struct bytes bytes_trim_end(struct bytes text);
struct bytes bytes_trim(struct bytes text);
const char *text_trim(struct arena *arena, const char *text);
/* With one space for each run of whitespace, and none at the ends. */
const char *text_squeeze(struct arena *arena, const char *text);
const char *text_lower(struct arena *arena, const char *text);

/* Adds to list what lies between runs of the separators. */
void text_split(struct arena *arena, const char *text, const char *separators, struct value *list);
/* A list of what whitespace separates. */
struct value *text_words(struct arena *arena, const char *text);
/* Cuts what precedes the first separator off *text, and adds it as a shell reads it. False if a quote stays open. */
bool text_take_shell_word(const char **text, const char *separators, struct buf *word);

/* Cuts the first line, with its newline, off text. */
struct bytes line_take(struct bytes *text);
/* "\r\n" if the first line of text ends so, else "\n". */
const char *line_ending(struct bytes text);
