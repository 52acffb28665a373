/*
 * job.h - one open job: whose turn it is, who is overdue, and what is left of its failure budget.
 *
 * A node waits, is released, may begin, and is settled with a status. Changes gather in a draft. job_commit hands
 * that to the writer, and only then do followers and deploys hear of them, so none of these functions calls back.
 */
#pragma once

#include "master/server/client.h"
#include "proto/result.h"

enum job_kind { JOB_PING, JOB_RUN, JOB_EXEC };

#define UNSETTLED STATUS_COUNT

/* What one node has to do with a job. */
struct job_part {
    const char *node;
    enum status status;
    int64_t not_before;    /* its share of the splay */
    int64_t deadline;      /* 0 until it is released */
    int64_t absent_after;  /* from then on, being away makes it offline */
    bool taken, begun;     /* the agent has the job, and has been allowed to start it */
    struct id process;     /* of the agent that was allowed; may be empty */
    struct job_part *next; /* in flight */
};

/* A client that is sent each outcome. It is answered when the job and all else that holds it have let go. */
struct follower {
    struct follower *next;
    struct client *client;
    int holds;
};

struct job {
    struct arena *arena;
    struct master *master;
    struct id id;
    enum job_kind kind;
    bool test;
    const struct value *classes, *command; /* frozen, or NULL */
    int64_t timeout;                       /* for each node, from its release */
    size_t batch, max_fail;                /* SIZE_MAX for no limit */

    struct table parts;      /* by node */
    struct job_part **queue; /* in the order of release */
    size_t queued, next_in_queue;
    struct job_part *in_flight; /* released; settled ones stay until the next review */
    struct job_part **flight_end;
    size_t open, busy, failures; /* unsettled; of those, released; and what spends the budget */

    bool stored, halted;
    int64_t opened;
    int64_t patient_until; /* after a restart, nodes need time to find the master again */
    int64_t next_review, next_heartbeat;
    int64_t next_save; /* NEVER unless a write has failed */
    struct task *draft;
    size_t writes; /* under way */
    struct follower *followers;
};

/* False unless name, which may be NULL, is a kind. */
bool job_kind_parse(const char *name, enum job_kind *out);

/* A node that falls silent may have been broken by the job. One that is offline or paused never got it. */
bool spends_budget(enum status status);

/* Enters it in master->jobs. record has "job", "kind" and "test", and terms is as in the job table. */
struct job *job_new(struct master *master, const struct value *record, const struct value *terms);
void job_free(struct job *job);
struct job *job_find(const struct master *master, const char *id);

/* row is one of the job_node table. Call job_open after the last, once the job is stored. */
void job_add_part(struct job *job, const struct value *row);
void job_open(struct job *job);

/* NULL if job is, or if the member has no part in it. */
struct job_part *job_part_of(const struct job *job, const struct member *member);

/* Sends the job, if the member still has to answer it. */
void job_offer(const struct job *job, struct member *member);

/* Whether the member may start now. One that is paused, or has forgotten the job, is settled instead. */
bool job_permit(struct job *job, const struct member *member);
void job_begin(struct job *job, struct job_part *part);

/* For an outcome that no report has stored. detail, which may be NULL, is a map of more to say. */
void job_settle(struct job *job, struct job_part *part, enum status status, const struct value *detail);
void job_settle_paused(struct job *job, struct job_part *part, const struct member *member);
/* For one that a report has. It may replace an earlier status. */
void job_settle_reported(struct job *job, struct job_part *part, enum status status, const struct value *detail);

/* Settles all that have not begun. */
void job_halt(struct job *job, enum status status, const struct value *detail);

/* Releases the nodes whose turn has come, and writes the draft. It ends every change to a job. */
void job_commit(struct job *job);

/* Does what is due, and returns when there will be more, or NEVER if the job is over and can be freed. */
int64_t job_tend(struct job *job);

void job_add_follower(struct job *job, struct follower *follower);
void follower_release(struct follower *follower);
