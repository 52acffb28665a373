/*
 * jobs.h - pings and runs that an operator asked for.
 *
 * A job is stored for each node before it is sent, and is sent again in each new session until the node has a status.
 * Every node gets exactly one: its result, or the reason why there is none.
 */
#pragma once

#include "master/server/master.h"
#include "proto/report.h"

handler on_job_start, on_job_taken;

/* Takes up the jobs that were open when the master last stopped. */
int jobs_load(struct master *master, struct error *err);
void jobs_free(struct master *master);

/* Sends the member its open jobs. */
void jobs_offer(struct master *master, struct member *member);

/* The member is about to run that job. False if the job no longer waits for it. */
bool job_note_start(struct master *master, const char *id, const struct member *member, bool *test);

/* Call it once the report is stored. */
void job_note_report(struct master *master, const struct member *member, const struct report *report);

/* Gives up on nodes whose time is over, ends the jobs that are complete, and returns when to call again. */
int64_t jobs_tend(struct master *master);
