/*
 * survey.h - keeps the edition up to date: the revision in service and the roster that goes with it.
 *
 * An edition never changes. When the site's files or a node's profile do, one survey at a time builds the next edition
 * on another thread, so changes that come in a burst are taken in a batch.
 */
#pragma once

#include "master/server/revision.h"
#include "master/server/task.h"

struct edition {
    struct arena *arena; /* keep it to use the edition */
    uint64_t number;
    struct arena *revision_arena;
    const struct revision *revision;
    const struct roster *roster;
};

struct survey {
    const struct edition *edition;
    char *refusal; /* why the site's files are not in service, or NULL */
    bool busy;
    bool outdated, rescan;              /* what the next survey is for */
    struct task_list waiting, surveyed; /* for the next survey, and for the one under way */
    bool glancing;
    int64_t next_glance, next_retry;
    struct digest last_stamp, scanned_stamp;
};

/* Builds the first edition from the site, or if that is refused from the last good revision. */
int survey_first(struct master *master, struct error *err);
void survey_free(struct survey *survey);

/* Starts what is due, and returns when to call again. */
int64_t survey_tend(struct master *master);

/* A node has enrolled, or its profile has changed. */
void survey_outdate(struct master *master);

/* Finishes task once the edition reflects every change so far. With rescan that includes the site's files. */
void survey_await(struct master *master, struct task *task, bool rescan);
