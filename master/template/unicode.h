/* unicode.h - byte strings as Python's sequences of characters. A byte that is not UTF-8 counts as one character. */
#pragma once

#include "common/utf8.h"

static inline struct bytes slice_of(struct bytes text, size_t start, size_t end)
{
    return (struct bytes){ text.data + start, end - start };
}

bool has_prefix(struct bytes text, struct bytes prefix);
bool has_suffix(struct bytes text, struct bytes suffix);

/* The offset of part at or after from, or of its last occurrence; SIZE_MAX if there is none. */
size_t find_bytes(struct bytes text, struct bytes part, size_t from);
size_t find_last_bytes(struct bytes text, struct bytes part);

size_t char_count(struct bytes text);
/* Where character number index starts, or the length. */
size_t char_offset(struct bytes text, size_t index);
/* The character at *offset, which moves past it. */
struct bytes char_next(struct bytes text, size_t *offset);
/* The last character of text, which is not empty. */
struct bytes char_last(struct bytes text);

bool is_space(uint32_t c);
bool is_printable(uint32_t c);
struct bytes trim_left(struct bytes text);
struct bytes trim_right(struct bytes text);

/* The line at *offset without its line break. *offset moves past the break. */
struct bytes line_next(struct bytes text, size_t *offset);
