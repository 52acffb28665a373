/*
 * target.h - which nodes a command or a template means.
 *
 * A target is a host range or glob, T@tag, C@class, G@fact:glob, E@regex or R@relay, joined by not, and, or (tightest
 * first) and parentheses.
 */
#pragma once

#include "common/value.h"

struct target;

struct candidate {
    const char *name;
    const struct value *tags, *classes, *facts, *relays;
};

/* An error gives the number of the character at fault. With quote it also shows the text, with a mark there. */
int target_parse(struct arena *arena, const char *text, bool quote, const struct target **out, struct error *err);

/* Whether it has no T@, C@, G@ or R@. */
bool target_reads_only_names(const struct target *target);

/* 1 or 0; -1 if a regular expression takes too long. */
int target_matches(const struct target *target, const struct candidate *candidate, struct error *err);
