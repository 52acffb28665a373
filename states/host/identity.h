/*
 * identity.h - whom the calling thread is to the file systems.
 *
 * Only the ids that file access goes by change, and only for this thread. The programs that it starts are not affected.
 */
#pragma once

#include "states/host/host.h"

/* What identity_restore goes back to. Start with { 0 }. */
struct identity {
    bool saved;
    uid_t uid;
    gid_t gid;
    gid_t *groups; /* NULL if they were not changed */
    size_t group_count;
};

void identity_restore(struct identity *previous);
#define AUTO_IDENTITY AUTO(identity_restore)

/* Takes on the ids and groups of a user, and with them loses root's power over files. */
int identity_assume(struct arena *arena, const struct host *host, const char *name, struct identity *previous,
                    struct error *err);

/* Goes back to the program's own ids, for its own files. */
struct identity identity_suspend(void);

uid_t identity_uid(void);
gid_t identity_gid(void);
