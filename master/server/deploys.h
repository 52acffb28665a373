/* deploys.h - which revision each node is assigned, and the runs that bring it there. */
#pragma once

#include "master/server/assignments.h"
#include "master/server/catchup.h"
#include "master/server/snapshot.h"

extern const struct service deploys_service;

struct deploys {
    bool auto_deploy, run_on_deploy;
    int64_t splay; /* 0 to go by the number of nodes */
    int64_t keep_revisions;

    struct assignments assignments;
    struct catchup catchup;
    struct rollout *rollout; /* the latest deploy or rollback, or NULL */
    bool preparing;          /* the revision of the next one */
};

static inline struct deploys *deploys_of(const struct master *master)
{
    return master->service_state[SERVICE_DEPLOYS];
}

/* The edition that the member's catalog comes from. */
const struct edition *edition_of(const struct master *master, const struct member *member);

/* Whether the catalog that it last ran is the one that it would get now, whichever revision that came from. */
bool member_up_to_date(const struct master *master, const struct member *member);

/* The time over which to spread the starts of that many runs. */
int64_t deploys_splay(const struct master *master, size_t nodes);

/* No revision is being stored or loaded. */
bool deploys_idle(const struct master *master);

/* At the start: makes the assigned revisions live. If there is no base afterwards, the files must give one. */
int deploys_revive(struct master *master, const struct census *census, struct error *err);
/* The survey has found the site's files sound. */
void deploys_note_files(struct master *master, const struct snapshot *snapshot);
/* Any node's edition may have changed. */
void deploys_note_editions(struct master *master);

/* A node of any job has its status. outcome has "node" and "status". */
void deploys_note_outcome(struct master *master, const char *job, const struct value *outcome);
/* The member is about to be removed, or replaced by a new host. */
void deploys_forget_node(struct master *master, const struct member *member);
