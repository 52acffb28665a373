/* follow.h - a job as the reeve command sees it: asked for, watched to its end, and summed up. */
#pragma once

#include "master/cli/remote.h"

struct job_view {
    struct value *header;   /* {job, kind, test, ...}, or NULL until the master has said */
    struct value *outcomes; /* by node, in the order of their names; pending until more is known */
    struct value *warnings;
};

/* For a request that the master answers with a job as it stands. */
int job_fetch(const struct invocation *call, enum message_type type, const struct value *body, struct job_view *out,
              struct error *err);

/* A request about the job that the command's operand names. */
struct value *job_request(const struct invocation *call);

/* The outcomes, as a list. */
struct value *job_outcomes(struct arena *arena, const struct job_view *view);

/* The header, "nodes" and "warnings". */
void job_print_json(struct arena *arena, const struct job_view *view);

/*
 * Sends the request, shows the job as it goes, and returns its exit status or -1. It waits out a restart of the master.
 * On SIGINT or SIGTERM it says what goes on, and dies of that signal.
 */
int job_follow(const struct invocation *call, enum message_type type, const struct value *body, struct error *err);
