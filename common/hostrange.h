/*
 * hostrange.h - sets of host names, written as in "login*,node[001-128,200]".
 *
 * Brackets that hold only digits, commas and dashes are a range, which keeps leading zeros. Other brackets, "*" and
 * "?" make a glob.
 */
#pragma once

#include "common/value.h"

#define HOSTRANGE_MAX_NAMES 200000

struct hostrange {
    const struct value *names; /* a map whose keys are the names, in written order */
    const struct value *globs; /* a list, with any ranges in them expanded */
};

/* An error has no file and quotes nothing; its column is the place in text. */
int hostrange_parse(struct arena *arena, const char *text, struct hostrange *out, struct error *err);

bool hostrange_has(const struct hostrange *range, const char *name);

/* Adds a short text that parses back to names, a list of strings in any order. */
void hostrange_fold(const struct value *names, struct buf *out);
