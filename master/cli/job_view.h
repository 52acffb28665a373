/* job_view.h - a job as the reeve command knows it, put together from the master's items. */
#pragma once

#include "master/cli/remote.h"

struct job_view {
    struct value *header;   /* {job, kind, test, ...}, or NULL until the master has said */
    struct value *outcomes; /* by node, in the order of their names; pending until more is known */
    struct value *warnings;
};

struct job_view job_view_new(struct arena *arena);

/* Returns the status that the item replaces, or NULL if it is no news: after a restart all is told again. */
const char *job_view_take(struct arena *arena, struct job_view *view, const struct value *item);

/* For a request that the master answers with a job as it stands. */
int job_fetch(const struct invocation *call, enum message_type type, const struct value *body, struct job_view *out,
              struct error *err);

/* A request about the job that the command's operand names. */
struct value *job_request(const struct invocation *call);

/* The outcomes, as a list. */
struct value *job_outcomes(struct arena *arena, const struct job_view *view);

/* The header, "nodes" and "warnings". */
void job_print_json(struct arena *arena, const struct job_view *view);
