/* report.h - what one run did. It lists only the states that were not ok, so a quiet run is a few bytes. */
#pragma once

#include "pki/random.h"
#include "proto/result.h"

#define REPORT_LIMIT (MIB(4) - KIB(1))
#define REPORT_MERGED_LIMIT 127
#define UNMANAGED_LIMIT 500
#define UNMANAGED_LABEL_LIMIT 256 /* bytes, before they are made valid UTF-8 */

struct report {
    struct id run;
    struct id job, revision;     /* empty if there is none */
    struct id catalog;           /* manifest_id of what was enforced; empty if nothing was */
    const struct value *command; /* set in the report of an exec job, which is no run: a map of how the command ended */
    struct value *merged;        /* a list of the ids of more jobs that the run answers; may be NULL */
    int64_t started, duration_ms;
    bool test;
    bool partial;      /* it enforced some classes only, so it says nothing of the node as a whole */
    bool cached;       /* the master was away, and the cached catalog was enforced */
    bool from_share;   /* the catalog came from a share, or was to */
    const char *error; /* why there was no run, or no whole one */
    int64_t interval;  /* between the node's runs: NEVER if it runs jobs only, 0 if that is not known */
    int64_t chaos_seed;
    int64_t lost; /* earlier reports that the spool had to drop */
    int64_t counts[STATUS_SKIPPED + 1];
    struct value *states; /* a list of result_to_value's maps; may be NULL */
    struct value *slow;   /* a list of {id, function, duration_ms}, slowest first and ok or not; may be NULL */
    /* A list of {id, function, name} that the last run managed and this one does not; may be NULL. */
    struct value *unmanaged;
};

bool unmanaged_is_valid(const struct value *entry);

void report_add(struct arena *arena, struct report *report, const struct result *result);

/* error, failed, changed or ok: the first that applies. */
enum status report_status(const struct report *report);

/* Adds the report to out. To stay within REPORT_LIMIT it drops details, then states; the counts stay true. */
void report_write(const struct report *report, struct buf *out);

/* The states come back with every field present and of the right type. */
int report_read(struct arena *arena, struct bytes packed, struct report *out, struct error *err);
