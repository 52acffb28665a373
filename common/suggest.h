/* suggest.h - "did you mean": the candidate nearest to a mistyped word. */
#pragma once

#include "common/base.h"

/* Start with { .word = typo }, offer each candidate, then read best, which stays NULL if none is near. */
struct suggestion {
    const char *word;
    const char *best;
    size_t distance;
    char hint[160];
};

void suggest_offer(struct suggestion *suggestion, const char *candidate);

/* "; did you mean 'best'?" or "", to end a message with. */
const char *suggest_hint(struct suggestion *suggestion);
