/*
 * assignments.h - the stored revisions, and which node has which: a base revision, and exceptions to it.
 *
 * A change takes effect at once, and is added to a task that the caller gives to the writer.
 */
#pragma once

#include "master/server/git.h"
#include "master/server/master.h"

struct stored_revision {
    struct stored_revision *next;
    struct id id;
    struct id previous; /* the base that a deploy of it replaced; may be empty */
    struct commit commit;
    struct timestamp deployed;
    size_t holders; /* exceptions, and a deploy that has not ended. With any, it stays live */
};

struct assignments {
    struct stored_revision *revisions; /* the one that was last deployed comes first */
    struct stored_revision *base;      /* NULL until the first start has a revision */
    struct table exceptions;           /* by node */
    struct id held;                    /* files that auto_deploy leaves alone, since an operator has overruled them */
    bool prune_due;
};

int assignments_load(struct master *master, struct error *err);
void assignments_free(struct assignments *assignments);

/* Takes an id or the start of one. */
int stored_revision_find(const struct master *master, const char *prefix, struct stored_revision **out,
                         struct error *err);
/* NULL if it is not stored. */
struct stored_revision *stored_revision_get(const struct master *master, const char *id);

/* Makes the edition live, and its revision the latest to be deployed. */
struct stored_revision *revision_publish(struct task *task, const struct edition *edition);
void revision_set_commit(struct task *task, struct stored_revision *revision, struct commit commit);

/* Both take a live revision. In a rollback it keeps its own previous one, so that the next goes further back. */
void assign_all(struct task *task, struct stored_revision *revision, bool rollback);
void assign_node(struct task *task, const char *node, struct stored_revision *revision);

/* files may be empty. */
void assignments_hold(struct task *task, struct id files);

const struct stored_revision *assigned_revision(const struct master *master, const char *node);

/* Drops the editions that nobody holds, and has the revisions deleted that are no longer kept. */
void assignments_tidy(struct master *master);
