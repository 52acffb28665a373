/*
 * survey.h - keeps the live editions up to date: one for each revision that some node is assigned.
 *
 * When the site's files or a node's profile change, one survey at a time builds the next editions on another thread, so
 * changes that come in a burst are taken in a batch.
 */
#pragma once

#include "master/server/edition.h"
#include "master/server/task.h"

struct survey {
    const struct edition *edition; /* of the base revision */
    struct table live;             /* all editions, by revision */
    bool watching;                 /* the site's files: auto_deploy */
    char *refusal;                 /* why the site's files are not in service, or NULL */
    bool busy;
    bool outdated, rescan;              /* what the next survey is for */
    struct task_list waiting, surveyed; /* for the next survey, and for the one under way */
    uint64_t fleet_changes;             /* counts the calls of survey_outdate */
    int64_t rested;                     /* before then, no survey starts that nobody waits for */
    uint64_t done;                      /* counts the surveys */
    bool glancing;
    int64_t next_glance, next_retry;
    struct digest last_stamp, scanned_stamp;
};

/* Builds the editions of the assigned revisions, and takes up the site's files if it watches them or has none. */
int survey_first(struct master *master, struct error *err);
void survey_free(struct survey *survey);

/* NULL unless that revision is live. */
const struct edition *survey_find(const struct survey *survey, const char *revision);
/* Makes the edition live, in place of any other of its revision. */
void survey_put(struct survey *survey, const struct edition *edition);
/* The first takes a live revision, and the second any but the base. */
void survey_set_base(struct master *master, const char *revision);
void survey_drop(struct survey *survey, const char *revision);

/* Starts what is due, and returns when to call again. */
int64_t survey_tend(struct master *master);

/* A node has enrolled, or its profile has changed. */
void survey_outdate(struct master *master);

/* Finishes task once the editions reflect every change so far. With rescan that includes files that are watched. */
void survey_await(struct master *master, struct task *task, bool rescan);
