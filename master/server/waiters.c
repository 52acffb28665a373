#include "master/server/waiters.h"

#include "common/clock.h"

struct waiter {
    struct waiter *next;
    struct arena *arena;
    waiter_retry *retry;
    void *request;
    int64_t deadline;
};

void waiters_add(struct waiters *waiters, struct arena *arena, waiter_retry *retry, void *request, int64_t deadline)
{
    struct waiter *waiter = xalloc(sizeof(*waiter));
    *waiter = (struct waiter){ waiters->first, arena_retain(arena), retry, request, deadline };
    waiters->first = waiter;
}

static void drop(struct waiter **link)
{
    AUTO_FREE struct waiter *waiter = *link;
    *link = waiter->next;
    arena_free(&waiter->arena);
}

int64_t waiters_tend(struct waiters *waiters, struct master *master)
{
    int64_t next = NEVER;
    for (struct waiter **link = &waiters->first, *waiter; (waiter = *link);) {
        if (waiter->retry(master, waiter->request, clock_steady() >= waiter->deadline)) {
            drop(link);
        } else {
            next = MIN(next, waiter->deadline);
            link = &waiter->next;
        }
    }
    return next;
}

void waiters_free(struct waiters *waiters)
{
    while (waiters->first)
        drop(&waiters->first);
}
