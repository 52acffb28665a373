/* snapshot.h - turns the site's files into a stored revision, or refuses them. For the surveyor thread. */
#pragma once

#include "master/server/git.h"
#include "master/server/master.h"

struct snapshot {
    struct digest stamp; /* of what was read, even if it was refused */
    struct commit commit;
    struct id id;
    const struct edition *edition; /* NULL if the files give the base revision */
};

/* Changes whenever a snapshot would, and costs far less. */
struct digest snapshot_stamp(const char *site_dir);

/* base is NULL if there is none yet. The edition lasts as long as holder. */
int snapshot_take(struct arena *holder, const struct master *master, const struct edition *base,
                  const struct census *census, struct snapshot *snapshot, struct error *err);

/* Only says what the files are. It neither checks nor stores them. */
int snapshot_name(const struct master *master, struct snapshot *snapshot, struct error *err);
