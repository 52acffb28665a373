/* text.h - rendered text that knows where each part came from and which parts are secret. */
#pragma once

#include "common/error.h"

/* A span lasts until the next one starts. */
struct text_span {
    size_t offset;
    struct pos pos;
    bool verbatim; /* copied from the file at pos, so its lines are that file's lines; else computed at pos */
    bool secret;
};

struct text {
    struct bytes bytes; /* with a NUL after them */
    const struct text_span *spans;
    size_t span_count;
};

/* Where the byte at offset was written. */
struct pos text_pos(const struct text *text, size_t offset);

/* Whether any of the bytes from start up to end are secret. */
bool text_is_secret(const struct text *text, size_t start, size_t end);
