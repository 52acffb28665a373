/*
 * exec.h - the command of an exec job, on a thread of its own, so that neither a run nor the master waits for it.
 *
 * Its report is spooled like a run's: a draft that says "interrupted" is on disk before it starts.
 */
#pragma once

#include "proto/report.h"

struct exec;

struct exec_order {
    struct id job;
    const struct value *command; /* a list of words */
    int64_t timeout;
    const char *host_root; /* NULL without --root */
};

/* Notes the job in the job log first. */
int exec_start(int state_dir, int spool, const struct exec_order *order, struct exec **out, struct error *err);

/* Readable once the command has ended; -1 for NULL. */
int exec_fd(const struct exec *exec);

/*
 * Files and logs the report, if there is one: also one that an earlier agent left, for which *exec is NULL. A command
 * that has not ended is reported as interrupted, and dies when the agent exits.
 */
int exec_finish(struct exec **exec, int spool, struct error *err);
