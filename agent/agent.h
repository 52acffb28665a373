/* agent.h - the agent's state, and the steps that its two ways of running share. */
#pragma once

#include "agent/exec.h"
#include "agent/pull.h"
#include "agent/runner.h"
#include "common/log.h"
#include "proto/connect.h"
#include "proto/porter.h"

#define AGENT_CONFIG "/etc/reeve/agent.yaml"
#define DEFAULT_INTERVAL MINUTES(30)
#define JOB_QUEUE_LENGTH (REPORT_MERGED_LIMIT + 1)

struct agent {
    /* What it was told */
    const char *host_root, *state_path;
    int64_t interval; /* 0 leaves it to the catalog; NEVER is "off" */
    int64_t path_timeout;
    bool once, may_exec;
    struct porter porter; /* its share is NULL without --from */

    int state_dir, spool;
    struct enrolment enrolment;
    struct cache cache;
    struct uplink uplink;
    struct connector connector;

    struct runner runner;
    struct exec *exec;
    struct job jobs[JOB_QUEUE_LENGTH]; /* taken, but not started */
    size_t job_count;
    bool rested;              /* it has shed its memory since it last filed a report or dialled */
    bool probed;              /* the master wants a sign of life */
    bool pause_unsaved;       /* the master has ordered a pause that could not be written down */
    int64_t told_pause;       /* the stamp of the host's own pause, as the master was last told */
    int64_t catalog_interval; /* site::interval of the last catalog */
    unsigned share_misses;    /* readings in a row that led to no run */
    enum status last_status;  /* of the last report that was filed */
    struct log_limit warnings;
};

/* Joins if need be, starts a session and checks in. It returns what connector_connect does. */
int agent_connect(struct agent *agent, struct error *err);

/* The same in place of an open connection, when the master has asked for that. */
int agent_renew_connection(struct agent *agent, struct error *err);

/* For the uplink. */
void agent_describe(void *context, struct value *alive);
void agent_on_push(void *context, const struct message *message);

/*
 * Gets a catalog and starts the runner, or files a report that says why not. Returns 1 if it did either, and 0 if there
 * is nothing to do: no catalog, a pause, or an interval that is off. job may be NULL. The waiting jobs of its kind
 * share its run.
 */
int agent_start_run(struct agent *agent, const struct job *job, struct error *err);

/* Asks the master for the job's command, and starts it. */
int agent_start_exec(struct agent *agent, const struct job *job, struct error *err);

/* Waits for the runner, if there is one, and files and logs the draft report, if there is one. */
int agent_finish_run(struct agent *agent, struct error *err);

/* Sends reports, oldest first and at most limit of them. Returns how many are left. */
int agent_deliver(struct agent *agent, size_t limit, struct error *err);

/* Both return the exit status, or -1. */
int agent_run_once(struct agent *agent, struct error *err);
int agent_serve(struct agent *agent, struct error *err);
