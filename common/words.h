/* words.h - two things that <string.h> lacks. */
#pragma once

#include "common/base.h"

static inline bool word_in(const char *word, const char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (streq(word, words[i]))
            return true;
    return false;
}
#define WORD_IN(word, array) word_in(word, array, COUNT(array))

/* Changes text, and returns it. */
static inline char *replace_char(char *text, char from, char to)
{
    for (char *at = text; (at = strchr(at, from)); at++)
        *at = to;
    return text;
}
