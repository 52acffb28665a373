/*
 * runner.h - a run, in a process of its own.
 *
 * The agent goes on answering its master meanwhile, keeps none of the run's memory afterwards, and outlives a run that
 * crashes. The runner is this same program. It holds none of the node's identity, and dies with the agent.
 */
#pragma once

#include "agent/engine.h"
#include "proto/report.h"

#include <sys/types.h>

/* As the first argument, it makes the program a runner. */
#define RUNNER_FLAG "--runner"

#define STAMPS_FILE "stamps"
#define SETTLED_FILE "settled" /* the id of the catalog that was last enforced in full, with no failure */

struct runner {
    pid_t pid; /* 0 when there is none */
    int done;  /* readable once it has ended */
};

/*
 * Enforces manifest from the cache, completes draft and writes it over the spool's. Of options, only the root and the
 * timeout count.
 */
int runner_start(int state_dir, const struct value *manifest, const struct engine_options *options,
                 const struct report *draft, struct runner *out, struct error *err);

bool runner_has_ended(const struct runner *runner);

/* Waits briefly for one that has ended or was killed. Fails if it did not get as far as its report. */
int runner_finish(struct runner *runner, struct error *err);

int runner_main(struct error *err);
