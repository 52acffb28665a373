/* content_job.h - makes one content of a state, from a file or an argument. contents.c decides which there are. */
#pragma once

#include "master/compile/contents.h"
#include "master/template/template.h"

#define SALT_URL "salt://"

/* The work on one state. */
struct job {
    struct filler *filler;
    struct subject *subject;
    struct state *state;
    struct provenance *provenance;
    struct arena *scratch;
    bool templated;
    const struct value *remote; /* what remains of source for the node, or NULL */
    const struct value *sums;   /* the text of a source_hash under salt://, or NULL */
    struct content *contents;
    size_t content_count;
    /* For the content at hand: */
    const struct tree_file *file;  /* or NULL for text in the argument ... */
    const struct value *argument;  /* ... that has this name */
    const char *path;              /* of file, under salt:// */
    const struct value *variables; /* for its template */
};

/* Null stands for an argument that was not given. */
static inline const struct value *job_argument(const struct job *job, const char *name)
{
    const struct value *value = map_get(job->state->args, name);
    return value_is(value, VALUE_NULL) ? NULL : value;
}

static inline bool job_flag(const struct job *job, const char *name, bool fallback)
{
    return job_argument(job, name) ? template_truth(job_argument(job, name)) : fallback;
}

void job_add_content(struct job *job, const char *name, struct bytes bytes, struct digest digest);

/* Adds the file at path, as a blank if the job is templated. name is "" or the path below a tree, and must last as long
 * as the compiler. */
int job_add_file(struct job *job, const char *name, const char *path, const struct value *source, struct error *err);

/* The same for the text that the argument name holds or names. */
int job_add_argument(struct job *job, const char *name, struct error *err);
