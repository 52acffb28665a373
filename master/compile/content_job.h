/* content_job.h - the work on one state's contents, shared by the content*.c files only. */
#pragma once

#include "master/compile/contents.h"
#include "master/template/template.h"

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
    const struct value *variables; /* for its template: a list of the two maps in struct file_scope */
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

/* content_job.c: one content at a time. */
void job_add_content(struct job *job, const char *name, struct bytes bytes, struct digest digest);

/*
 * Adds the file at path, as a blank if the job is templated. name is "" or the path below a tree, and must last as long
 * as the compiler.
 */
int job_add_file(struct job *job, const char *name, const char *path, const struct value *source, struct error *err);

/* The same for the text that the argument name holds or names. */
int job_add_argument(struct job *job, const char *name, struct error *err);

/*
 * content_tree.c. The first adds to the map found each path under salt:// that lies below path, under the name of its
 * content. A link or an empty directory is there as in struct tree_file. The second adds those that the state selects.
 */
void job_find_tree(const struct job *job, const char *path, struct value *found);
int job_add_tree(struct job *job, const struct value *found, struct error *err);

/* content_data.c. For file.serialize: dataset_pillar becomes dataset. */
int job_add_dataset(struct job *job, struct error *err);
/* For test.check_pillar: the data stays on the master, and the node learns only the types of the keys it asks about. */
int job_add_data_types(struct job *job, struct error *err);
