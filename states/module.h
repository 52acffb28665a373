/*
 * module.h - what a state function is made of.
 *
 * A function is a struct state_type in a file of states/modules/, and a line in modules.def. check looks at a const
 * host and fills a plan. If the plan has changes, a real run calls apply and then check again, to see that they took;
 * a dry run calls foresee instead. So a module has no branch for dry runs, and none for secrets: the engine withholds.
 */
#pragma once

#include "states/args.h"
#include "states/host/host.h"
#include "states/validate.h"

enum verdict {
    VERDICT_NONE, /* a check that leaves this has failed */
    VERDICT_KEEP,
    VERDICT_CHANGE,
};

/*
 * For a function that does several states' work at once. next(self, 0) is the state after this one, and so on. It is
 * NULL from the first that a guard, a requisite or a failure before it could still keep from running.
 */
struct lookahead {
    const struct state *(*next)(void *self, size_t distance);
    void *self;
};

struct plan {
    /* From the engine: */
    struct arena *arena; /* lasts until the state is done */
    const struct catalog *catalog;
    const struct state *state;
    bool triggered;         /* a state that this one watches has changed */
    struct lookahead ahead; /* for apply */

    /* From check, and for an action also from apply: */
    enum verdict verdict;
    const char *comment;
    struct value *changes; /* as in struct result */
    void *work;            /* whatever check wants apply and foresee to know */
};

/* An empty plan for the same state, for a part of its work whose changes are not reported as they are. */
struct plan plan_aside(const struct plan *plan);

/* Ends a check: unless a change was noted, the host is as declared and the comment says how. Returns 0. */
int plan_conclude(struct plan *plan, const char *format, ...) PRINTF(2, 3);

/* These note a change. For a property, either text may be NULL. */
void plan_change(struct plan *plan, const char *property, const char *old, const char *new);
void plan_change_text(struct plan *plan, const char *key, struct bytes text);
/* Notes a change of an integer, if it is declared and differs. Returns whether it did. */
bool plan_change_number(struct plan *plan, const char *property, struct number old, struct number new);

/* What a report calls "no longer managed" once the state has left the catalog. */
enum subject_kind {
    MANAGES_NAME,
    MANAGES_FOR_USER, /* its name, for its "user" */
    MANAGES_PACKAGES, /* each of its "pkgs" or "sources", else its name */
    MANAGES_NOTHING,
};

#define REPOSITORY_FILES "/etc/@(apt/sources.list*|yum.repos.d/*|zypp/repos.d/*|pacman.*)"

struct claims;

struct state_type {
    const char *function;        /* "file.managed" */
    const char *summary;         /* one sentence */
    const struct arg_spec *args; /* a row called name gets the state's name */
    size_t args_size;
    enum content_kind content;
    enum subject_kind manages;
    /* A pattern for FNM_EXTMATCH, of the system's files that it writes without naming them. A secret that reaches the
     * state reaches them, so other states' diffs of them are withheld. */
    const char *writes;
    bool reacts;       /* it heeds plan->triggered, so it can listen */
    bool action;       /* it does something rather than make something so: no check follows apply */
    bool insatiable;   /* with no guard, it makes a change on every run, which is then not drift */
    bool stands_alone; /* it writes no file itself and teaches the run nothing, so it can heed parallel */
    bool shares_shell; /* its cwd, env and so on are its guards' too */
    bool takes_runas;  /* it acts on files, and can do so as another user; see runas.h */

    /* Optional. Rules that span arguments, for the compiler too. The error must not quote a value. */
    int (*validate)(struct arena *arena, const void *args, struct error *err);
    /* Optional. Brings up to date what check reads, such as package lists. A dry run does without. */
    int (*prepare)(struct host *host, const void *args, struct error *err);
    /* Reports what an earlier state might have made with error_missing, or any other error whose errnum is ENOENT. */
    int (*check)(const struct host *host, const void *args, struct plan *plan, struct error *err);
    int (*apply)(struct host *host, const void *args, struct plan *plan, struct error *err);
    /* Optional. In a dry run, stands in for the apply of an action, and like that may turn the verdict to KEEP. */
    int (*rehearse)(const struct host *host, const void *args, struct plan *plan, struct error *err);
    /* Tells the host what apply would have done. Without it, later states assume that it may have made anything. */
    void (*foresee)(struct host *host, const void *args, const struct plan *plan);
    /* Optional. After a real run's check found nothing to change: keeps what would spare the next one work. */
    void (*remember)(struct host *host, const void *args, const struct plan *plan);
    /* Optional. Fails if what the state found or made has not lasted. It may be slow, so it waits for the end of a run
     * that changed anything, unless onfail, failhard, retry or check_cmd needs the answer. */
    int (*confirm)(struct arena *arena, const struct host *host, const void *args, struct error *err);
    /* Optional. Names the paths that clean must leave; see claims.h. The state's arguments may be unchecked. */
    void (*claim)(const struct claims *claims, const struct state *state);
};

/* For a function that makes nothing which another could need. */
void foresee_nothing(struct host *host, const void *args, const struct plan *plan);

/* All of them, with NULL after the last. */
extern const struct state_type *const state_types[];
const struct state_type *state_type_find(const char *function);
