/* engine_lock.h - one run at a time on a host, or below a root. For engine.c. */
#pragma once

#include "states/host/host.h"

struct run_lock {
    int fd;             /* -1 for a user who has nothing to lock */
    const char *ledger; /* the file that only the lock's holder touches, or NULL */
};

/* Waits for the lock, and first calls on_wait, which may be NULL, if it has to. */
int run_lock_take(const struct host *host, void (*on_wait)(void), struct run_lock *out, struct error *err);
void run_lock_release(struct run_lock *lock);
