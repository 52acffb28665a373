/* waiters.h - requests that cannot go on yet, and are tried again on each turn of the loop. */
#pragma once

#include "common/arena.h"

struct master;

/* Start with { 0 }. */
struct waiters {
    struct waiter *first;
};

/* Returns whether the request needs no more tries. That must be so once it is overdue. */
typedef bool waiter_retry(struct master *master, void *request, bool overdue);

/* It keeps arena, in which request lives, for as long as that waits. deadline may be NEVER. */
void waiters_add(struct waiters *waiters, struct arena *arena, waiter_retry *retry, void *request, int64_t deadline);

/* Returns the next deadline. */
int64_t waiters_tend(struct waiters *waiters, struct master *master);

void waiters_free(struct waiters *waiters);
