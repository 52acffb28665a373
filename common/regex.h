/*
 * regex.h - regular expressions in Python's or Ruby's syntax, run by PCRE2 within a limit of work.
 *
 * A subject that is UTF-8 is matched by characters, any other by bytes. Any number of threads may share a regex.
 * Errors quote neither pattern nor subject.
 */
#pragma once

#include "common/arena.h"
#include "common/error.h"

#define REGEX_MAX_GROUPS 99
#define REGEX_MAX_WORK 30000000   /* steps for one subject, on top of a few for each of its bytes */
#define REGEX_MAX_RESULT MIB(256) /* of a replacement */

enum regex_flag {
    REGEX_IGNORE_CASE = 1 << 0,
    REGEX_MULTILINE = 1 << 1, /* ^ and $ match at every line */
    REGEX_DOTALL = 1 << 2,
    REGEX_VERBOSE = 1 << 3,
    REGEX_ASCII = 1 << 4,    /* \w, \d, \s and \b know no other letters */
    REGEX_AT_START = 1 << 5, /* Python's re.match */
    REGEX_WHOLE = 1 << 6,    /* Python's re.fullmatch */
    REGEX_RUBY = 1 << 7,     /* implies REGEX_MULTILINE and REGEX_ASCII */
};

struct regex;

/* The regex lives as long as the arena. */
int regex_compile(struct arena *arena, struct bytes pattern, unsigned flags, const struct regex **out,
                  struct error *err);

/* 1 if it matches somewhere in subject, 0 if not, -1 past the limit. */
int regex_test(const struct regex *regex, struct bytes subject, struct error *err);

struct regex_match {
    size_t start, end;
    size_t group_count;                        /* not counting groups[0], the whole match */
    struct bytes groups[REGEX_MAX_GROUPS + 1]; /* in the subject; data is NULL for a group that took no part */
    /* Carried from one match to the next. */
    bool started, by_bytes;
    size_t work;
};

/* Finds the first match if *match is { 0 }, else the one after it, as re.finditer does. Returns as regex_test. */
int regex_next(const struct regex *regex, struct bytes subject, struct regex_match *match, struct error *err);

/* Adds replacement with \1, \g<1>, \g<name>, \n and so on filled in. With a NULL match it only checks them. */
int regex_expand(const struct regex *regex, const struct regex_match *match, struct bytes replacement, struct buf *out,
                 struct error *err);

/* Adds subject with the first limit matches replaced, or all if limit is 0, as re.sub does. Returns how many. */
int regex_replace(const struct regex *regex, struct bytes subject, struct bytes replacement, size_t limit,
                  struct buf *out, struct error *err);

/* Adds a pattern that matches just text, as re.escape does. */
void regex_escape(struct bytes text, struct buf *out);
