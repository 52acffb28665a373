/*
 * packages.h - the host's package manager, which is never left to ask a question.
 *
 * The installed set is read once, and again only when its database has changed. The lists are refreshed at most once a
 * run, and again only when a repository has changed. All of this fails under a root.
 */
#pragma once

#include "states/host/package_tools.h"

struct package_cache *package_cache_new(struct arena *arena);
void packages_forget(struct host *host);

int packages_read_os_release(struct arena *arena, const struct host *host, struct bytes *out, struct error *err);
int packages_provider(const struct host *host, const struct provider **out, struct error *err);

/* Takes the host's own architecture off the end of a name, so that a package has one name. */
int package_plain_name(struct arena *arena, const struct host *host, const char **name, struct error *err);

/* What is there of a package, in any state; RPM may have several versions. The name may end in an architecture. */
int package_find(struct arena *arena, const struct host *host, const char *name, struct package_list *out,
                 struct error *err);
/* A map from the key of each package to its versions, and its state unless it is installed. */
int packages_describe(struct arena *arena, const struct host *host, struct value **out, struct error *err);
/* One entry of that. NULL for an empty list. */
const char *package_list_describe(struct arena *arena, struct package_list list);

/* 1 or 0. */
int package_is_held(const struct host *host, const char *name, struct error *err);
/* A list of keys. */
int packages_held(struct arena *arena, const struct host *host, struct value **out, struct error *err);

/* Asks one of the provider's queries about a list of names. options may be NULL. */
int packages_ask(struct arena *arena, const struct host *host, const struct package_query *query,
                 const struct value *names, const struct package_options *options, const struct package_set **out,
                 struct error *err);

/* The files of a package that are in the package manager's cache. */
int package_find_downloaded(struct arena *arena, const struct host *host, const char *name, struct package_list *out,
                            struct error *err);

/* Lists that are younger than valid_for will do. A failure is remembered, and told to each who asks. */
int packages_refresh(const struct host *host, struct number valid_for, struct error *err);

/* The next seven put a refresh off until it is needed, so that several repositories share one. */

/* Call it before a repository changes. mention is the text by which a refresh's complaint would name it. */
int packages_owe_refresh(struct host *host, const char *repository, const char *mention, struct error *err);
void packages_foresee_refresh(struct host *host);
bool packages_refresh_is_owed(void);
/* Whether an earlier run left one, which no state of this run has taken on. */
bool packages_refresh_is_orphaned(const struct host *host);
/* Does the refresh that this run owes, if any. The repositories' states report a failure. */
void packages_settle_refresh(const struct host *host);
/* Settles, and fails if the repository changed and was not fetched. A failure that names none of them is each one's. */
int packages_confirm_fetched(const struct host *host, const char *repository, struct error *err);
/* Whether that has failed already, so that another attempt has to refresh again. */
bool packages_fetch_has_failed(const struct host *host, const char *repository);

struct package_step {
    enum package_verb verb;
    const char *operand;
};
/*
 * One transaction, or one for each command that the verbs take. options may be NULL. before is from packages_describe,
 * and takes on what another program changes while its lock is waited for.
 */
int packages_change(struct host *host, const struct package_step *steps, size_t count,
                    const struct package_options *options, struct value *before, struct error *err);
int package_hold(struct host *host, const char *name, bool held, struct error *err);

/* What a run knows about one state. It starts zeroed, and lasts for the run. */
struct package_note {
    const void *state;
    struct value *changes; /* that a neighbour's transaction made for it, and that it has not yet reported */
    bool alone;            /* it was in a transaction that failed */
    bool reinstalled;
};
struct package_note *package_note(const struct host *host, const void *state);

/* For a dry run. Of a package, which is NULL for none, it copies the version and the state. */
void package_foresee(struct host *host, const char *name, const struct package *package);
void package_foresee_hold(struct host *host, const char *name, bool held);
