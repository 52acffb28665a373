/* package_cache.h - what a run knows of the package manager. For the files of packages.h alone. */
#pragma once

#include "states/host/packages.h"

struct package_cache {
    const struct provider *provider;
    struct arena *arena; /* of the next two; NULL until they are read */
    const struct package_set *installed, *holds;
    size_t database_stamp;

    bool refreshed;
    size_t repository_stamp;
    struct error *refresh_error;
    const char *complaint;   /* what the last refresh said of repositories that it could not fetch, or NULL */
    struct value *awaited;   /* the changed repositories that no refresh has fetched, each to its mention */
    bool refresh_is_awaited; /* by a state of this run */

    int64_t lock_wait; /* 0 from when one has run out until a transaction has had the lock */

    struct table notes;
    struct table foreseen; /* a name to a struct package_list */
    struct value *foreseen_holds;
};

/* A number that changes when any of the files does. */
size_t package_files_stamp(const char *pattern);
