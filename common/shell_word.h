/* shell_word.h - a word as it would be typed into a POSIX shell. */
#pragma once

#include "common/buf.h"

/* Adds word to out, in quotes if it needs them. */
void shell_word_add(struct buf *out, const char *word);
