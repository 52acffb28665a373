/* utf8.h - code points in byte strings that may not be valid UTF-8. */
#pragma once

#include "common/buf.h"

#define UTF8_INVALID UINT32_MAX

/* Returns the code point at *offset, which is below text.length, and steps past it. A bad byte is UTF8_INVALID. */
uint32_t utf8_next(struct bytes text, size_t *offset);
void utf8_add(struct buf *out, uint32_t code_point);
bool utf8_valid(struct bytes text);

/* text without the byte-order mark that some editors put first. */
struct bytes utf8_skip_bom(struct bytes text);

/* Whether text starts with a byte-order mark of UTF-16, as what Windows PowerShell redirects to a file does. */
bool utf16_marked(struct bytes text);
#define UTF16_REFUSAL "the file is UTF-16; save it as UTF-8"

/* Adds text with each bad byte as U+FFFD. */
void utf8_add_repaired(struct buf *out, struct bytes text);

/* Adds text that cannot steer a terminal: bad bytes and control characters other than tab and newline are escaped. */
void utf8_add_printable(struct buf *out, struct bytes text);
