/* membership.h - how hosts become members and cease to be: in memory, in the journal and in the database. */
#pragma once

#include "master/server/outsiders.h"

/* Why its name cannot be given to it now, and what to do about that; or NULL. */
const char *membership_objection(const struct fleet *fleet, const struct application *application);

/* A change under way. It is a task's data. */
struct transition {
    struct value *entries;     /* for the journal */
    struct member *newcomer;   /* or NULL */
    struct outsider *replaced; /* by the newcomer, or NULL */
    struct client *client;     /* who asked for it, or NULL; it is answered when all is stored */
    void (*done)(struct task *task, void *context);
    void *context;
};

/* Begin with this, say what changes, and end with membership_commit. client may be NULL. */
struct task *membership_begin(struct master *master, struct client *client);
void membership_commit(struct task *task);

/* At most once for each task. The name's last key dies now, and the new one is admitted once it is stored. */
void membership_admit(struct task *task, const struct application *application);

/* The member's key dies now, whatever becomes of the write, which is tried until it succeeds. */
struct outsider *membership_end(struct task *task, struct member *member, enum key_standing standing);

/* The same for a key that is no member's. */
void membership_set_standing(struct task *task, struct outsider *outsider, enum key_standing standing);
