/*
 * catchup.h - finds out whose catalog has changed, and tells those nodes to run: run_on_deploy.
 *
 * Catalogs are compiled for comparison in small batches, one at a time, so a compile thread is always left for pulls.
 * A node is never told to run the catalog that it was last given, whatever came of that.
 */
#pragma once

#include "master/server/master.h"
#include "proto/report.h"

struct tracker;

struct tracker_queue {
    struct tracker *first, *last;
};

struct catchup {
    struct table trackers; /* by node */
    /* A tracker is in at most one: to be looked at, to be looked at again in a while, or to be told to run. */
    struct tracker_queue pending, postponed, due;
    bool review_all, compiling;
    int64_t next_review, next_retry;
    int64_t first_due, last_due; /* when the first and the last node joined due */
    uint64_t news;               /* how often facts have changed that were no echoes */
};

int catchup_load(struct master *master, struct error *err);
void catchup_free(struct catchup *catchup);

/* Something has happened that may call for a run. */
void catchup_review(struct master *master, const struct member *member);
void catchup_review_all(struct master *master);

/* A node's catalog, and all that it was made from. */
struct reckoning {
    struct footing footing;
    struct digest members; /* of the roster */
    const struct profile *profile;
    struct id catalog; /* empty if it does not compile */
    bool interval_off;
};

struct reckoning reckoning_of(const struct edition *edition, const struct profile *profile,
                              const struct product *product);

/* The member is about to enforce that catalog, or to report that it does not compile. */
void catchup_note_pull(struct master *master, const struct member *member, struct reckoning reckoning);
void catchup_note_facts(struct master *master, const struct member *member);
void catchup_note_run(struct master *master, const struct member *member, const struct report *report);
void catchup_note_outcome(struct master *master, const char *job, const struct value *outcome);
void catchup_forget_node(struct master *master, const struct member *member);

/* The id of the member's catalog in that revision: empty if it does not compile, and NULL if it is not known yet. */
const char *catchup_wanted(const struct master *master, const struct member *member, const char *revision);

/* Returns when to call again. */
int64_t catchup_tend(struct master *master);
