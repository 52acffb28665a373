/* findings.h - the errors and warnings of a check: each once, with the nodes that it concerns. */
#pragma once

#include "common/sink.h"
#include "common/table.h"
#include "master/compile/files.h"

struct finding {
    bool warning;
    struct pos pos;
    const char *message;
    const char *notes;   /* as in struct error; those of its first occurrence */
    struct value *nodes; /* a map whose keys are their labels; empty if it is the site's own */
};

struct findings {
    struct sink sink;
    /* These apply to what the sink takes: */
    bool warning;
    const char *node;          /* or NULL */
    const struct files *files; /* to quote lines from, or NULL */

    struct arena *arena;
    struct finding **items;
    size_t count;
    struct table by_text;
};

struct findings *findings_new(struct arena *arena);

void findings_warn(struct findings *findings, struct pos pos, const char *format, ...) PRINTF(3, 4);

/* Errors first, then by file and line. */
void findings_sort(struct findings *findings);
