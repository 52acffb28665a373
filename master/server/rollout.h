/*
 * rollout.h - one deploy or rollback on its way through the fleet.
 *
 * A staged one makes each wave's nodes exceptions, and moves the base only at its end. Any other moves the base at
 * once, and has one wave. Each step is written before the job that follows from it, so a restart picks it up.
 */
#pragma once

#include "master/server/assignments.h"
#include "master/server/client.h"
#include "proto/result.h"

enum rollout_status { ROLLOUT_RUNNING, ROLLOUT_HALTED, ROLLOUT_DONE, ROLLOUT_ABORTED };

/* A node that some wave has taken in. */
struct participant {
    const char *node;
    int64_t wave;
    bool settled;
    enum status status;
    const struct value *outcome; /* with all details, for the first few failures; else NULL */
};

struct spectator {
    struct spectator *next;
    struct client *client;
};

struct rollout {
    struct arena *arena;
    /* What was asked for: deploy, kind, revision, operator, started, since, canary, waves, max_fail and timeout */
    const struct value *terms;
    struct stored_revision *revision; /* held until it ends, and then NULL */
    enum rollout_status status;
    const char *reason; /* why it is halted or was aborted */
    struct timestamp ended;
    int64_t wave;                      /* counts from 1 */
    struct id job;                     /* the wave's; empty if it has yet to be submitted */
    size_t excused;                    /* the faults that it was resumed with */
    size_t detailed;                   /* participants with an outcome */
    struct participant **participants; /* wave by wave */
    size_t count, counts[STATUS_COUNT], open;
    struct table by_node;
    struct spectator *followers;
};

int rollout_load(struct master *master, struct error *err);
/* A restore halts a deploy in the database alone. This does the rest. */
void rollout_complete_halt(struct master *master);
void rollout_free(struct rollout **rollout);

/* A max_fail of 0 is what marks one that is not staged. */
static inline bool rollout_is_staged(const struct rollout *rollout)
{
    return map_int(rollout->terms, "max_fail", 0) > 0;
}

static inline bool rollout_is_open(const struct rollout *rollout)
{
    return rollout && rollout->revision;
}

/* These four add to a task, which the caller gives to the writer. first names the first wave, or is NULL. */
void rollout_begin(struct task *task, const struct value *terms, struct stored_revision *revision,
                   const struct value *first);
/* Runs the nodes of the wave again that did not succeed; with skip, only those that it cancelled. */
void rollout_resume(struct task *task, bool skip);
void rollout_abort(struct task *task, const char *reason);
/* Aborts a staged one, if there is any. */
void rollout_supersede(struct task *task, const char *reason);

void rollout_note_outcome(struct master *master, const char *job, const struct value *outcome);
void rollout_tend(struct master *master);
