/*
 * jobs.h - pings, runs and commands that the master has asked of nodes.
 *
 * A job is stored for each node before it is sent, and is sent again in each new session until the node has a status.
 * Every node gets exactly one: its result, or the reason why there is none.
 */
#pragma once

#include "master/server/master.h"

/* Takes up the jobs that were open when the master last stopped. */
int jobs_load(struct master *master, struct error *err);
void jobs_free(struct master *master);

/* Sends the member its open jobs. */
void jobs_offer(struct master *master, struct member *member);

/* A run that the master starts by itself. */
struct job_order {
    const char *target, *user; /* for the record */
    const struct value *nodes; /* a list of names */
    int64_t timeout;           /* for each node, from its start */
    int64_t splay;             /* the nodes start at random times within this */
    int64_t max_fail;          /* 0 for no limit */
    const char *revision;      /* for the record; NULL for the one that the nodes are assigned */
};

/*
 * The job starts once it is stored. deploys_note_outcome hears of each node once, also if the job cannot be stored, and
 * never from within a call to this file. After a restart it hears only of the nodes that had no status yet.
 */
struct id job_submit(struct master *master, const struct job_order *order);

/* Its nodes that have not begun end as cancelled. */
void job_cancel(struct master *master, const char *id);

/* The member's key is about to die: its open jobs end as cancelled, and its pause goes. */
void jobs_forget_node(struct master *master, const struct member *member);

/* What a job asks of its catalog. With either of these, the catalog is the job's own and is never cached. */
struct job_terms {
    bool test;
    const struct value *classes; /* instead of the node's own, or NULL; frozen, and kept alive by holder */
};

/* The member is about to run that job. False if the job no longer waits for it. */
bool job_note_start(struct master *master, const char *id, const struct member *member, struct arena *holder,
                    struct job_terms *terms);

/* Gives up on nodes whose time is over, ends the jobs that are complete, and returns when to call again. */
int64_t jobs_tend(struct master *master);
