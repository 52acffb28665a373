/* pull.h - gets a verified catalog, with all its objects in the cache. */
#pragma once

#include "agent/cache.h"
#include "proto/uplink.h"

struct job {
    struct id id;
    bool test;
    bool partial; /* it names the classes to enforce */
    bool exec;    /* a command, not a run */
};

enum pull_outcome {
    PULL_READY,
    PULL_MASTER_AWAY, /* err says why */
    PULL_FAILED,      /* it did not compile, was refused or could not be stored; err says why */
    PULL_JOB_OVER,    /* the master has given up on the job */
};

/* job is NULL for a run of the agent's own. host_root is as in engine_options. */
enum pull_outcome pull_catalog(struct arena *arena, struct uplink *uplink, struct cache *cache, const char *host_root,
                               const struct job *job, struct root *out, struct error *err);

/* Renews the cached catalog, with no run to follow. */
enum pull_outcome pull_refresh(struct arena *arena, struct uplink *uplink, struct cache *cache, const char *host_root,
                               struct root *out, struct error *err);

/* The same from the cache alone. err->errnum is ENOENT if no catalog was ever cached. */
int pull_from_cache(struct arena *arena, const struct enrolment *enrolment, struct cache *cache, struct root *out,
                    struct error *err);

/* Sends the facts if the master's differ. */
int send_facts(struct uplink *uplink, const char *host_root, struct error *err);
