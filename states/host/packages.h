/*
 * packages.h - the host's package manager, which is never left to ask a question.
 *
 * The installed set is read once, and again only after packages_forget. The lists are refreshed at most once a run.
 */
#pragma once

#include "states/host/commands.h"

struct package {
    const char *version;
    bool held;
};

struct package_cache *package_cache_new(struct arena *arena);
void packages_forget(struct host *host);

/* Gives NULL unless it is installed and configured. The name may end in ":ARCHITECTURE". */
int package_find(const struct host *host, const char *name, const struct package **out, struct error *err);

/* Whether version is wanted, which may end in "*" and need not give the epoch. */
bool package_version_matches(const char *wanted, const char *version);

struct installation {
    const struct value *packages; /* a map from names to versions or null */
    const struct value *files;    /* a list of paths */
    const char *release;          /* to prefer, or NULL */
    enum maybe refresh;           /* unset: try to, and go on with the old lists if that fails */
    bool skip_recommended, skip_verify, change_held;
};
int packages_install(struct arena *arena, struct host *host, const struct installation *request, struct error *err);
int package_hold(struct arena *arena, struct host *host, const char *name, bool held, struct error *err);

/* For a dry run, after a package_find. It copies what it is given. */
void package_foresee(struct host *host, const char *name, const struct package *package);
