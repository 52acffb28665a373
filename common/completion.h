/*
 * completion.h - what may come next on a command line, from the tables that --help reads.
 *
 * The scripts in packaging/completion run "PROGRAM --complete WORD...", whose last word is the one being typed. The
 * answer is lines of a whole word, a tab and its meaning; or one line, ":files" or ":directories".
 */
#pragma once

#include "common/options.h"

#define COMPLETE_FLAG "--complete"

struct completion {
    const char *word;        /* being typed */
    size_t kept;             /* how much of it comes before the value, as "--canary=" does */
    const char *placeholder; /* "TARGET"; NULL if an option's name is being typed, or nothing may come */
    bool is_operand;
};

/* Offers options and paths, and returns what is being typed for a caller that knows more. words is not empty. */
struct completion complete(struct arena *arena, const struct usage *usage, char **words);

/* Prints value, if it is what the word could become. */
void completion_offer(const struct completion *completion, const char *value, const char *meaning);
